//! What real hosts need of us.
