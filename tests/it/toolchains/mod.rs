//! What passes in the user's shell passes in a job.
