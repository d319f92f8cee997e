//! How each form spells an attachment.

use annal_events::Json;
use annal_events::event::Form;

use super::Object;
use super::message::{Attachment, Medium, Source};

/// The fields of a part that an [`Attachment`] is read from.
#[rustfmt::skip]
pub(super) const FIELDS: &[&str] = &[
    "type", "source", "image_url", "image", "file", "url", "data", "file_url", "file_data", "file_id",
    "filename", "title", "detail", "mediaType", "mimeType",
];
const ANTHROPIC_IMAGES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

/// A part in its own form, with its media type spelled as Anthropic requires.
pub(super) fn own(part: &Object, attachment: &Attachment) -> Object {
    let source = part.object("source");
    match &attachment.source {
        Source::Base64 { media_type, .. } if source.is("media_type", "image/jpg") => {
            part.clone().with("source", source.with_text("media_type", media_type))
        }
        _ => part.clone(),
    }
}

fn for_anthropic(Attachment { medium, source, name, .. }: &Attachment) -> Option<Object> {
    let spelled = match source {
        Source::Url(url) => Object::typed("url").with_text("url", url),
        Source::Base64 { media_type, data }
            if *medium == Medium::Image && ANTHROPIC_IMAGES.contains(&media_type.as_str())
                || *medium == Medium::Document && source.pdf().is_some() =>
        {
            Object::typed("base64").with_text("media_type", media_type).with_text("data", data)
        }
        _ => return None,
    };
    Some(match medium {
        Medium::Image => Object::typed("image").with("source", spelled),
        _ => Object::typed("document")
            .with("source", spelled)
            .with_some("title", name.as_deref().map(Json::string)),
    })
}

/// The fields of a file in either of OpenAI's forms. Its bytes need a name.
fn file(Attachment { source, name, .. }: &Attachment, form: Form) -> Option<Object> {
    let named = Object::default().with_some("filename", name.as_deref().map(Json::string));
    Some(match source {
        Source::OpenAiFile(id) => named.with_text("file_id", id),
        Source::Url(url) if form == Form::Responses => named.with_text("file_url", url),
        Source::Base64 { .. } if name.is_some() || source.pdf().is_some() => named
            .with_text("filename", name.as_deref().unwrap_or("document.pdf"))
            .with_text("file_data", &source.url()?),
        _ => return None,
    })
}

/// An attachment in a form that it did not come in, if that can carry it.
pub(super) fn translate(attachment: &Attachment, form: Form) -> Option<Object> {
    let (source, detail) = (&attachment.source, attachment.detail.as_deref());
    Some(match (attachment.medium, form) {
        (Medium::Recording, _) => return None,
        (_, Form::Anthropic) => for_anthropic(attachment)?,
        (Medium::Image, Form::OpenAi) => {
            let image = Object::default().with_text("url", &source.url()?);
            Object::typed("image_url")
                .with("image_url", image.with_some("detail", detail.map(Json::string)))
        }
        (Medium::Image, _) => match source {
            Source::OpenAiFile(id) => Object::typed("input_image").with_text("file_id", id),
            _ => Object::typed("input_image").with_text("image_url", &source.url()?),
        }
        .with_text("detail", detail.unwrap_or("auto")),
        (_, Form::OpenAi) => Object::typed("file").with("file", file(attachment, form)?),
        _ => Object::typed("input_file").with_all(file(attachment, form)?),
    })
}
