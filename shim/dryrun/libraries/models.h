/* The models that the tables name. Each takes its arguments by the @names of its rows. */
#pragma once

#include "shim/dryrun/libraries/call.h"

/* blas.c */
model cublas_version, cublas_copy;
model cublaslt_algorithm, cublaslt_blank_algorithm, cublaslt_attribute, cublaslt_matmul;

/* dnn_graph.c */
model cudnn_create, cudnn_destroy, cudnn_finalize, cudnn_set, cudnn_get, cudnn_execute;

/* dnn_operations.c */
model cudnn_convolution, cudnn_normalisation, cudnn_ctc_workspace, cudnn_reduction_workspace;

/* dnn_rnn.c */
model cudnn_dropout_states, cudnn_set_dropout;
model cudnn_rnn_weight_space, cudnn_rnn_weights, cudnn_rnn_spaces;

/* fft.c */
model cufft_create, cufft_destroy, cufft_make, cufft_estimate, cufft_size, cufft_set;
model cufft_execute, cufft_allocate, cufft_free, cufft_copy;

/* solvers.c */
model cusolver_workspace, cusolver_lu_size, cusolver_lu_factors;
model cusparse_version, cusparse_workspace, cusparse_count;

/* nccl.c */
model nccl_unique_id, nccl_join, nccl_join_all, nccl_split, nccl_shrink, nccl_leave, nccl_ask;
model nccl_allocate, nccl_free, nccl_group_start, nccl_group_end, nccl_reduce, nccl_move;
