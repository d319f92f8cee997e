//! Where calls meet receipts: recording a reply against one, and showing what a call was sent.

use std::sync::Arc;

use annal_events::event::ReceiptLink;
use annal_events::{Store, Views};

use super::replay;
use crate::calls::{self, Answer, Call, CallDetail, EndCall, Prices, RecordCall};
use crate::command::{Reply, Write, first};
use crate::limits::{CALL_BYTES, check_optional_name, check_size};
use crate::session::message::Object;
use crate::session::receipt;
use crate::{Access, Error, ErrorCode, Result, Tokenizer};

pub fn show_call(
    store: &Store,
    views: &Views<'_>,
    access: &Access,
    prices: &Prices,
    id: &str,
) -> Result<CallDetail> {
    let (call, receipt) = calls::find(views, access, id)?;
    let context = receipt.map(|event| replay::replay(views, event)).transpose()?;
    calls::detail(store, views, prices, call, context.filter(|it| !it.erased).map(|it| it.request))
}

/// The receipt's event, and the reply as that receipt's form reads it.
fn read(
    views: &Views<'_>,
    access: &Access,
    request: &RecordCall,
    tokenizer: &dyn Tokenizer,
) -> Result<(ReceiptLink, EndCall, Answer)> {
    check_size("a reply", request.reply.as_str().len(), CALL_BYTES)?;
    check_optional_name("the provider", &request.provider)?;
    check_optional_name("the model", &request.model)?;
    if request.parameters.as_ref().is_some_and(|it| Object::of(it).is_none()) {
        return Err(Error::invalid("the parameters are not a JSON object"));
    }
    let event = replay::find(views, access, &request.receipt)?;
    if views.log().project_at(event.position())?.as_deref() != access.partition() {
        return Err(Error::new(
            ErrorCode::Forbidden,
            format!("receipt {} has another owner", request.receipt),
        )
        .with_hint(
            "record the call in the project, and for the user, that the context was built for",
        ));
    }
    let (id, receipt) = receipt::read(views, event)?;
    let reply = Some(request.reply.as_str().to_owned());
    let end =
        EndCall { form: receipt.form, reply, latency_ms: request.latency_ms, ..EndCall::default() };
    let mut answer = Answer::read(&end, tokenizer);
    if let Some(error) = answer.fault.take() {
        return Err(error.at("the reply"));
    }
    answer.entries.retain(|_| !request.no_append);
    Ok((ReceiptLink { event, receipt: id }, end, answer))
}

pub(super) fn record(
    write: Write,
    tokenizer: Arc<dyn Tokenizer>,
    request: RecordCall,
) -> Reply<Call> {
    let (store, prices) = (write.store().clone(), request.prices.clone());
    Box::pin(async move {
        let read = write.read(move |_, views, access| {
            Ok((read(views, access, &request, &*tokenizer)?, request))
        });
        let ((link, end, answer), request) = read.await?;
        let recorded = write.transact(
            move |txn, access| {
                let Some(receipt) = txn.views().log().payload(link.event)? else {
                    return Err(Error::new(
                        ErrorCode::Erased,
                        format!("receipt {} has been erased", link.receipt),
                    ));
                };
                calls::record(txn, access, (link, &receipt), &request, (&end, &answer))
            },
            move |views, outcome| calls::get(&store, views, &prices, first(&outcome.events)?),
        );
        recorded.await
    })
}
