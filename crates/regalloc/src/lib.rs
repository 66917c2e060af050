//! Schedules instructions and assigns registers.
