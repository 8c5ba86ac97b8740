//! The message formats of model providers and agent frameworks, read in one place for the readers of
//! logs, the chat client and anything that passes requests on.

mod completion;
mod message;
mod tool;
pub mod usage;
pub mod value;

pub use completion::{Completion, Stop};
pub use message::{Message, Part, Speaker, messages_in, one_or_many, result_text};
pub use tool::{Kept, ToolResult, ToolUse, error_text, written_arguments};
