//! What crosses the control socket, and its client. The messages are private: one JSON value per
//! line with any contents after it, and both ends are this binary.

pub mod advice;
mod client;
mod handoff;
mod message;
mod personal;
mod recall;
mod review;
pub mod start;
mod status;
mod transfer;

pub use client::{Control, Lost};
pub use handoff::{Deed, Trail, TrailQuery, TrailStep, Worker};
pub use message::{Command, Erased, Filter, Incoming, Outcome, Request, Undo};
pub use personal::Answer;
pub use recall::{
    Applicable, BriefOptions, Cause, Conversation, DEFAULT_LIMIT, Delivery, Finding, FindingKind,
    Fix, Label, Listed, Loaded, Match, Query, Rank, ToolCall,
};
pub use review::{Pending, ReviewFilter, Verdict};
pub use status::{
    MirrorState, MirrorStatus, RemoteStatus, ReviewCount, SearchStatus, Status, SyncState,
};
pub use transfer::{Allowance, Attachment, Data, check_total, write_content};
