//! The commands that erase, besides those of an element, a frame and a session.

use serde::Serialize;

/// Erases a user of the request's project, or else that project.
#[derive(Serialize)]
pub struct EraseOwner {
    pub is_user: bool,
    /// An idempotency key's digest leaves it out, since that could confirm a guess at it.
    #[serde(skip)]
    pub user: String,
}

/// Completes the erasures of users and projects that were interrupted.
#[derive(Serialize)]
pub struct FinishErasures;

#[derive(Serialize)]
pub struct EraseReceipt(pub String);

#[derive(Serialize)]
pub struct EraseCall(pub String);

#[derive(Serialize)]
pub struct EraseNamespace(pub String);

#[derive(Serialize)]
pub struct ErasePattern(pub String);

#[derive(Serialize)]
pub struct EraseTool(pub String);

#[derive(Serialize)]
pub struct EraseJobErrors(pub String);
