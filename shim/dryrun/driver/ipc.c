#include "shim/dryrun/driver/ipc.h"

#include <sys/mman.h>
#include <unistd.h>

#include "shim/dryrun/common/trouble.h"
#include "shim/dryrun/driver/contents.h"
#include "shim/dryrun/driver/event.h"

static const char mark[8] = "cuvet/1";

/* What every handle begins with. */
struct ticket {
    char mark[sizeof mark];
    uint32_t kind;
    int32_t process;
    uint64_t id; /* of the object in that process */
    uint64_t size;
};

_Static_assert(sizeof(struct ticket) <= CU_IPC_HANDLE_SIZE, "it fits each kind of handle");

/* Memory that cuIpcOpenMemHandle gave. Owned by a context. Owns its allocation. */
struct opened {
    struct object object;
    struct ticket ticket;
    uint32_t opens;
};

static struct ticket ticket_of(enum ipc_kind kind, uint64_t id, uint64_t size)
{
    struct ticket ticket = {.kind = kind, .process = getpid(), .id = id, .size = size};
    memcpy(ticket.mark, mark, sizeof mark);
    return ticket;
}

static void write_ticket(void *handle, struct ticket ticket)
{
    memset(handle, 0, CU_IPC_HANDLE_SIZE);
    memcpy(handle, &ticket, sizeof ticket);
}

static CUresult read_ticket(const void *handle, enum ipc_kind kind, struct ticket *ticket)
{
    memcpy(ticket, handle, sizeof *ticket);
    return require(memcmp(ticket->mark, mark, sizeof mark) == 0 && ticket->kind == kind);
}

static CUresult require_other_process(const struct ticket *ticket)
{
    return ticket->process == getpid() ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

static CUresult import_memory(void *owner, struct gpu *gpu, enum origin origin, size_t size,
                              CUdeviceptr *address)
{
    struct allocation *allocation;
    uint8_t *base = backing_take(BACKING_PAGES, size);
    if (!base)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (allocation_enter(owner, gpu, MEMORY_DEVICE, origin, base, size, &allocation)) {
        backing_give_back(BACKING_PAGES, base, size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    allocation->backing = BACKING_PAGES;
    contents_share(allocation_address(allocation));
    *address = allocation_address(allocation);
    return CUDA_SUCCESS;
}

static CUresult export_memory(enum ipc_kind kind, enum origin origin, CUdeviceptr address,
                              void *handle)
{
    SCOPED_LOCK guard = driver_lock();
    const struct allocation *allocation = allocation_at(address);
    const CUresult status = driver_ready()
                                ?: require(handle && allocation && allocation->origin == origin &&
                                           allocation->kind == MEMORY_DEVICE);
    if (status)
        return status;
    write_ticket(handle, ticket_of(kind, allocation->object.id, allocation->size));
    contents_share(allocation_address(allocation));
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    return export_memory(IPC_MEMORY, ORIGIN_ALLOCATED, address, handle);
}

static bool is_opened_from(const void *object, const void *key)
{
    const struct opened *opened = object, *wanted = key;
    return opened->object.owner == wanted->object.owner &&
           opened->ticket.process == wanted->ticket.process &&
           opened->ticket.id == wanted->ticket.id;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    struct opened wanted;
    CUresult status = context_current(&context)
                          ?: require(address && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
                          ?: read_ticket(&handle, IPC_MEMORY, &wanted.ticket)
                          ?: require_other_process(&wanted.ticket);
    if (status)
        return status;
    wanted.object.owner = &context->object;
    struct opened *opened = object_search(OBJECT_OPENED, is_opened_from, &wanted);
    if (opened) {
        opened->opens++;
        *address = allocation_address((const struct allocation *)opened->object.owned);
        return CUDA_SUCCESS;
    }
    opened = object_new(OBJECT_OPENED, sizeof *opened, context, NULL);
    status = opened
                 ? import_memory(opened, context->gpu, ORIGIN_OPENED, wanted.ticket.size, address)
                 : CUDA_ERROR_OUT_OF_MEMORY;
    if (status) {
        object_destroy(opened);
        return status;
    }
    opened->ticket = wanted.ticket;
    opened->opens = 1;
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    SCOPED_LOCK guard = driver_lock();
    const struct allocation *allocation = allocation_from(address);
    const CUresult status =
        driver_ready() ?: require(allocation && allocation->origin == ORIGIN_OPENED);
    if (!status && --((struct opened *)allocation->object.owner)->opens == 0)
        object_destroy(allocation->object.owner);
    return status;
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData *handle, CUdeviceptr address)
{
    return export_memory(IPC_POOL_MEMORY, ORIGIN_POOL, address, handle);
}

CUresult cuMemPoolImportPointer(CUdeviceptr *address, CUmemoryPool pool,
                                CUmemPoolPtrExportData *handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    struct ticket ticket;
    return context_current(&context)
               ?: require(address && handle && object_find(pool, OBJECT_POOL))
               ?: read_ticket(handle, IPC_POOL_MEMORY, &ticket)
               ?: import_memory(NULL, context->gpu, ORIGIN_POOL, ticket.size, address);
}

CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event_handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct event *event;
    const CUresult status = event_find(event_handle, &event) ?: require(handle);
    if (status || !(event->flags & CU_EVENT_INTERPROCESS))
        return status ?: CUDA_ERROR_INVALID_HANDLE;
    write_ticket(handle, ticket_of(IPC_EVENT, event->object.id, 0));
    return CUDA_SUCCESS;
}

/* Work is done when it is submitted, so an event of our own is as complete as the other one. */
CUresult cuIpcOpenEventHandle(CUevent *event, CUipcEventHandle handle)
{
    struct ticket ticket;
    return read_ticket(&handle, IPC_EVENT, &ticket)
               ?: require_other_process(&ticket)
               ?: cuEventCreate(event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
}

static CUresult require_descriptor(CUmemAllocationHandleType type)
{
    static atomic_bool said;
    if (type == CU_MEM_HANDLE_TYPE_FABRIC)
        return (CUresult)trouble_unmodelled(&said, "a fabric handle");
    return require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
}

CUresult ipc_export_file(enum ipc_kind kind, const void *description, size_t size,
                         CUmemAllocationHandleType type, void *handle)
{
    const CUresult status = require(handle) ?: require_descriptor(type);
    if (status)
        return status;
    const struct ticket ticket = ticket_of(kind, 0, size);
    const int fd = memfd_create("cuvet's stand-in for shared device memory", MFD_CLOEXEC);
    if (fd < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    if (write(fd, &ticket, sizeof ticket) != sizeof ticket ||
        write(fd, description, size) != (ssize_t)size) {
        close(fd);
        return CUDA_ERROR_OPERATING_SYSTEM;
    }
    *(int *)handle = fd;
    return CUDA_SUCCESS;
}

CUresult ipc_import_file(enum ipc_kind kind, const void *handle, CUmemAllocationHandleType type,
                         void *description, size_t size)
{
    const int fd = (int)(intptr_t)handle;
    struct ticket stored, ticket;
    return require_descriptor(type)
               ?: require(pread(fd, &stored, sizeof stored, 0) == sizeof stored)
               ?: read_ticket(&stored, kind, &ticket)
               ?: require(pread(fd, description, size, sizeof stored) == (ssize_t)size);
}
