//! An image, a document or a sound, in whichever form's part it came.

use base64::Engine;

use super::Object;

const PDF: &str = "application/pdf";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Medium {
    Image,
    Document,
    Recording,
}

pub(crate) enum Source {
    Url(String),
    Base64 {
        media_type: String,
        data: String,
    },
    /// The id of an upload to OpenAI.
    OpenAiFile(String),
    /// Only its own form can say where it is.
    Elsewhere,
}

pub(crate) struct Attachment {
    pub medium: Medium,
    pub source: Source,
    pub name: Option<String>,
    /// How closely OpenAI is to look at an image.
    pub detail: Option<String>,
}

impl Source {
    fn base64(media_type: &str, data: String) -> Self {
        let media_type = match media_type.to_ascii_lowercase() {
            _ if data.starts_with("JVBERi0") => PDF.into(),
            common_slip if common_slip == "image/jpg" => "image/jpeg".into(),
            media_type => media_type,
        };
        Self::Base64 { media_type, data }
    }

    /// From an address, a `data:` one, or bare base64.
    fn of(text: String, media_type: Option<String>) -> Self {
        match text.strip_prefix("data:").map(|rest| rest.split_once(";base64,")) {
            Some(Some((media_type, data))) => {
                Self::base64(media_type.split(';').next().unwrap_or_default(), data.into())
            }
            Some(None) => Self::Elsewhere,
            None if text.contains(':') => Self::Url(text),
            None => Self::base64(&media_type.unwrap_or_default(), text),
        }
    }

    /// Its address, which may be a `data:` one.
    pub fn url(&self) -> Option<String> {
        match self {
            Self::Url(url) => Some(url.clone()),
            Self::Base64 { media_type, data } if !media_type.is_empty() => {
                Some(format!("data:{media_type};base64,{data}"))
            }
            _ => None,
        }
    }

    /// Its base64, if it is a PDF that is at hand.
    pub fn pdf(&self) -> Option<&str> {
        match self {
            Self::Base64 { media_type, data } if media_type == PDF => Some(data),
            _ => None,
        }
    }
}

impl Attachment {
    pub fn of(part: &Object) -> Option<Self> {
        let kind = part.kind();
        let medium = match kind.as_str() {
            "image"
            | "image_url"
            | "input_image"
            | "computer_screenshot"
            | "image-data"
            | "image-url" => Medium::Image,
            "file" | "input_file" | "document" | "media" | "file-data" | "file-url" => {
                Medium::Document
            }
            "input_audio" | "input_video_reference" => Medium::Recording,
            _ => return None,
        };
        let nested =
            ["source", "image_url", "file"].iter().find_map(|it| Object::of(part.get(it)?));
        let details = nested.as_ref().unwrap_or(part);
        if kind == "document" && matches!(details.kind().as_str(), "text" | "content") {
            return None;
        }
        let first = |names: &[&str]| names.iter().find_map(|name| details.text(name));
        let media_type = first(&["media_type", "mediaType", "mimeType"]);
        let is_image = media_type.as_ref().is_some_and(|it| it.starts_with("image/"));
        let source = first(&["url", "image_url", "file_url", "file_data", "data", "image"])
            .map(|text| Source::of(text, media_type));
        let upload = details.text("file_id").filter(|_| part.get("source").is_none());
        Some(Self {
            medium: if is_image { Medium::Image } else { medium },
            source: source.or(upload.map(Source::OpenAiFile)).unwrap_or(Source::Elsewhere),
            name: details.text("filename").or(part.text("title")),
            detail: details.text("detail"),
        })
    }

    /// How many pages it has, if it is a PDF that is at hand and can be read.
    pub fn pages(&self) -> Option<u64> {
        let data = self.source.pdf()?.replace(['\r', '\n'], "");
        let bytes = base64::engine::general_purpose::STANDARD.decode(data).ok()?;
        Some(hayro_syntax::Pdf::new(bytes).ok()?.pages().len() as u64)
    }
}
