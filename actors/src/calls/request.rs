//! The commands of the `CallLog`, and their replies.

use annal_events::event::{CallStatus, Form};
use annal_events::{EventId, Json};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::{Price, Request};

/// Records a client's request, before it is sent.
#[derive(Serialize)]
pub struct StartCall {
    pub provider: String,
    /// Without one, the history finds its own.
    pub session: Option<String>,
    /// With one, a build gives the call its receipt.
    pub budget: Option<u64>,
    pub request: Request,
}

pub struct Started {
    pub event: EventId,
    /// Unless it has been erased.
    pub session: Option<String>,
    pub receipt: Option<String>,
    /// For a build, the text of the user's newest turn.
    pub question: Option<String>,
}

#[derive(Clone, Default, Serialize)]
pub struct EndCall {
    pub call: EventId,
    pub form: Form,
    pub status: CallStatus,
    pub http_status: Option<u16>,
    /// The provider's body, or what the events of its stream add up to.
    pub reply: Option<String>,
    pub error: Option<String>,
    /// The one that the request named, which a later request may name again.
    pub conversation: Option<String>,
    pub latency_ms: Option<u64>,
    pub first_byte_ms: Option<u64>,
    #[serde(skip)]
    pub price: Option<Price>,
}

/// What a model answered to a built context, for a caller that has reached the model by itself.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct RecordCall {
    /// The receipt of the context that was sent.
    #[setters(skip)]
    pub receipt: String,
    /// The provider's whole reply, with its `usage`, or its error. A single message will do too.
    #[setters(skip)]
    pub reply: Json,
    /// The provider in `config.toml` whose prices apply.
    pub provider: Option<String>,
    /// Defaults to the `model` of the parameters, or else of the reply.
    pub model: Option<String>,
    /// The request's other fields, such as `temperature`.
    pub parameters: Option<Json>,
    /// How long the reply took.
    #[setters(into = false)]
    pub latency_ms: Option<u64>,
    /// Leave the receipt's session as it is. Otherwise the reply is appended, unless the session has gone on.
    #[serde(default)]
    pub no_append: bool,
    /// What the engine has configured.
    #[serde(skip)]
    #[setters(skip)]
    #[doc(hidden)]
    pub prices: super::Prices,
}

impl RecordCall {
    /// This reply to the context of this receipt.
    pub fn new(receipt: impl Into<String>, reply: Json) -> Self {
        Self {
            receipt: receipt.into(),
            reply,
            provider: None,
            model: None,
            parameters: None,
            latency_ms: None,
            no_append: false,
            prices: super::Prices::default(),
        }
    }
}
