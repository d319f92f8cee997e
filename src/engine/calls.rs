use annal_actors::workflows::EraseCall;
use annal_actors::{calls, context};
use tracing::instrument;

use crate::{
    Call, CallDetail, CallPage, CallUsage, Engine, Erased, ListCalls, RecordCall, Result,
    UsageReport,
};

/// Calls to models: those that went through the gateway, and those that a caller has recorded.
impl Engine {
    /// Records what a model answered to a built context, and appends that to the context's session.
    ///
    /// ```
    /// # use annal::{AppendEntries, BuildContext, CallUsage, Engine, Form, RecordCall, Role};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// engine.append_entries(AppendEntries::new("chat").text(Role::User, "Hello.")).await?;
    /// let context = engine.build_context(BuildContext::default().session("chat").form(Form::OpenAi)).await?;
    /// let reply = r#"{"choices": [{"message": {"role": "assistant", "content": "Hi."}}],
    ///     "usage": {"prompt_tokens": 9, "completion_tokens": 2}}"#;
    /// engine.record_call(RecordCall::new(context.receipt.unwrap_or_default(), reply.parse()?)).await?;
    /// assert_eq!(engine.call_usage(CallUsage::default()).await?.totals.output_tokens, 2);
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn record_call(&self, mut request: RecordCall) -> Result<Call> {
        request.prices = self.prices();
        self.write(request).await
    }

    /// A page of calls, newest first.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_calls(&self, filter: ListCalls) -> Result<CallPage> {
        let prices = self.prices();
        self.read(move |at| calls::list(at.store, at.views, at.access, &prices, &filter)).await
    }

    /// A call, with what the model was sent and what it answered.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn show_call(&self, id: &str) -> Result<CallDetail> {
        let (id, prices) = (id.to_owned(), self.prices());
        self.read(move |at| context::show_call(at.store, at.views, at.access, &prices, &id)).await
    }

    /// The tokens and the cost of calls: in all, and by session, user, model and day.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn call_usage(&self, request: CallUsage) -> Result<UsageReport> {
        let prices = self.prices();
        self.read(move |at| calls::usage(at.store, at.views, at.access, &prices, request)).await
    }

    /// Erases a call's parameters and its reply. Its token counts stay, and so do its session's entries.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_call(&self, id: &str) -> Result<Erased> {
        self.write(EraseCall(id.into())).await
    }

    pub(super) fn prices(&self) -> calls::Prices {
        self.runtime.options.prices.clone()
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    table! {
        "calls" {
            list_calls, "GET /v1/calls", "List the calls to models, newest first"
                => |call, filter| call.list_calls(filter).await;
            record_call, "POST /v1/calls", "Record what a model answered to a built context" .takes_up_to(gateway::CALL_BYTES)
                => |call, request| call.record_call(request).await;
            show_call, "GET /v1/calls/{id}", "Get what a model was sent, and what it answered"
                => |call, Id { id }| call.show_call(&id).await;
            erase_call, "POST /v1/calls/{id}/erase", "Erase a call's parameters and its reply" .erases()
                => |call, Id { id }| call.erase_call(&id).await;
            call_usage, "GET /v1/usage", "Add up the tokens and the cost of calls" .surveys()
                => |call, request| call.call_usage(request).await;
        }
    }
}
