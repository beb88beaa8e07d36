//! Locks between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic under the lock is no reason to refuse it: what ours guard is whole after every statement.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
