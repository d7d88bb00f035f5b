/*
 * Carries small messages between the ranks of one communicator, on one machine. They share a
 * sparse temporary file, which has no name once all have opened it. A sender never waits.
 */
#pragma once

#include "policy/base/base.h"

enum {
    LARGEST_MESSAGE = 1 << 20,
    PATIENCE_SECONDS = 600 /* as PyTorch waits for a rank */
};

/* Messages keep their order within a lane. */
enum lane {
    LANE_COLLECTIVE,
    LANE_POINT_TO_POINT,
    LANE_COUNT
};

struct mailbox;

/* All ranks give the same `id`, which others cannot guess. NULL, with errno, if it fails. */
struct mailbox *mailbox_open(uint64_t id, int32_t rank, int32_t ranks);
void mailbox_close(struct mailbox *mailbox);

bool mailbox_send(struct mailbox *mailbox, enum lane lane, int32_t to, const void *data,
                  size_t size);

/*
 * False if the message does not come, or with EMSGSIZE if it has another size. After that nothing
 * is waited for.
 */
bool mailbox_receive(struct mailbox *mailbox, enum lane lane, int32_t from, void *data,
                     size_t size);
