from sentwise.boundaries.native cimport Candidate, Model

cdef int compute_logit(const Model* model, const Candidate* candidate) noexcept nogil
cdef int compute_prefilter_logit(const Model* model, const Candidate* candidate) noexcept nogil
