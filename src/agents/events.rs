//! The events of agents' hooks, and the replies that each takes.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::AgentName;

/// How an agent's hooks differ from the common form, which is that of [`HookEvent`].
pub trait Dialect {
    /// The whole reply, to an event that the common form lacks. `arguments` finds those that the
    /// agent was started with.
    fn own_reply(&self, _event: &Value, _arguments: fn() -> Vec<String>) -> Option<Value> {
        None
    }

    /// Puts an event into the common form.
    fn to_common(&self, event: &mut Value);

    /// Puts a reply into the agent's form.
    fn to_own(&self, reply: Value) -> Value;
}

impl dyn Dialect {
    /// By the event alone, since agents also run each other's hooks. Only an object has one.
    pub fn of(event: &Value) -> Option<&'static dyn Dialect> {
        AgentName::all().find_map(|name| name.agent().dialect(event))
    }
}

/// The text in a reply of [`HookEvent::context`].
pub fn context_in(reply: &Value) -> Option<&str> {
    reply["hookSpecificOutput"]["additionalContext"].as_str()
}

/// The events that `memmount hook` documents. Most agents use these very names.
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
    UserPromptSubmit,
    BeforeAgent,
    Stop,
    AfterAgent,
}

#[derive(PartialEq, Eq)]
pub enum Moment {
    Start,
    BeforeTool,
    AfterTool,
    Compaction,
    Prompt,
    Answer,
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl HookEvent {
    /// For [`super::need::handoff_parts`], as most agents name them.
    pub const FOR_HANDOFF: [Self; 3] = [Self::UserPromptSubmit, Self::Stop, Self::PostToolUse];

    pub fn moment(self) -> Moment {
        match self {
            Self::SessionStart | Self::SubagentStart => Moment::Start,
            Self::PreToolUse | Self::BeforeTool => Moment::BeforeTool,
            Self::PostToolUse | Self::AfterTool => Moment::AfterTool,
            Self::PreCompact | Self::PostCompact | Self::PreCompress => Moment::Compaction,
            Self::UserPromptSubmit | Self::BeforeAgent => Moment::Prompt,
            Self::Stop | Self::AfterAgent => Moment::Answer,
        }
    }

    /// How many compactions the agent's `transcript` shows, for an agent whose events do not.
    pub fn compactions(self, transcript: &Path) -> Option<usize> {
        AgentName::all().find_map(|name| name.agent().compactions(self, transcript))
    }

    /// `prompt` without what the agent has put before the user's words, such as our own brief.
    pub fn own_words(self, prompt: &str) -> &str {
        AgentName::all().find_map(|name| name.agent().own_words(self, prompt)).unwrap_or(prompt)
    }

    /// Whether [`HookEvent::context`] reaches the model.
    pub fn takes_context(self) -> bool {
        self != Self::BeforeTool && !matches!(self.moment(), Moment::Compaction | Moment::Answer)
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
