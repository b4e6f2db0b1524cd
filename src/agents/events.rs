//! The events of agents' hooks, and the replies that each takes.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// By the agents' own names. Those of Gemini CLI are `BeforeTool`, `AfterTool` and `PreCompress`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookEvent {
    SessionStart,
    SubagentStart,
    PreToolUse,
    PostToolUse,
    PreCompact,
    PostCompact,
    BeforeTool,
    AfterTool,
    PreCompress,
}

#[derive(PartialEq, Eq)]
pub enum Moment {
    Start,
    BeforeTool,
    AfterTool,
    Compaction,
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl HookEvent {
    pub fn moment(self) -> Moment {
        match self {
            Self::SessionStart | Self::SubagentStart => Moment::Start,
            Self::PreToolUse | Self::BeforeTool => Moment::BeforeTool,
            Self::PostToolUse | Self::AfterTool => Moment::AfterTool,
            Self::PreCompact | Self::PostCompact | Self::PreCompress => Moment::Compaction,
        }
    }

    /// How many compactions the agent's `transcript` shows, for an agent whose events do not.
    pub fn compactions(self, transcript: &Path) -> Option<usize> {
        let is_geminis = matches!(self, Self::BeforeTool | Self::AfterTool | Self::PreCompress);
        is_geminis.then(|| super::gemini::compactions(transcript))?
    }

    /// Whether [`HookEvent::context`] reaches the model.
    pub fn takes_context(self) -> bool {
        self != Self::BeforeTool && self.moment() != Moment::Compaction
    }

    /// It makes no decision on the call, so the user's own permissions hold.
    pub fn context(self, text: &str) -> Value {
        json!({"hookSpecificOutput": {"hookEventName": self, "additionalContext": text}})
    }

    pub fn decline(self, reason: &str) -> Value {
        match self {
            Self::BeforeTool => json!({"decision": "deny", "reason": reason}),
            _ => json!({"hookSpecificOutput": {
                "hookEventName": self,
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }}),
        }
    }
}
