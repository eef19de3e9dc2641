//! API types, defaults and validation rules of caplv.
