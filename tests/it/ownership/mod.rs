//! A job owns only what it wrote.
