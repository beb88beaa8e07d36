//! `adioss init` drafts workflows that run.

mod folders;
mod osp;
mod ssp;
