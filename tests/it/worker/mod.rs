//! How the worker's tools suit real models.
