//! Input files, and errors that point into them.

use super::limits;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::fmt;
use std::io::{self, Read};
use std::path::Path;

/// A mistake in the input. Its text has the cause, and where possible `FILE:LINE:COLUMN` and the line.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(String);

impl InputError {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(format!("error: {message}"))
    }

    /// Its text without the word `error` before it.
    pub fn cause(&self) -> &str {
        self.0.trim_start_matches("error: ")
    }
}

impl fmt::Debug for InputError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The bytes of a file, and the name by which errors call it.
pub(crate) struct Binary {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// All that a reader gives, unless that is more than a limit.
pub(crate) fn read_limited(reader: impl Read, most_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(most_bytes + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64, most_bytes)?;
    Ok(bytes)
}

fn check_size(bytes: u64, most_bytes: u64) -> io::Result<()> {
    if bytes <= most_bytes {
        return Ok(());
    }
    let limit = most_bytes >> 20;
    Err(io::Error::other(format!(
        "it is larger than the limit of {limit} MiB"
    )))
}

impl Binary {
    pub fn read(path: &Path, most_bytes: u64) -> io::Result<Self> {
        let file = std::fs::File::open(path)?;
        let metadata = file.metadata()?;
        check_size(metadata.len(), most_bytes)?;
        let bytes = match metadata.is_file() {
            true => std::fs::read(path)?,
            false => read_limited(file, most_bytes.min(limits::DATA_FILE_BYTES))?,
        };
        let name = path.display().to_string();
        Ok(Self { name, bytes })
    }

    /// A number that changes if the bytes do.
    pub fn digest(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.bytes)
    }

    pub fn error_at(&self, offset: usize, message: impl fmt::Display) -> InputError {
        InputError::new(format!("{message}\n --> {}, at byte {offset}", self.name))
    }

    pub fn into_text(self) -> Result<Source, InputError> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&self.bytes);
        let text = match text.contains('\r') {
            true => text.replace("\r\n", "\n").replace('\r', "\n"),
            false => text.into_owned(),
        };
        let source = Source::new(self.name, text);
        match is_malformed.then(|| source.text.find(char::REPLACEMENT_CHARACTER)) {
            Some(Some(offset)) => {
                Err(source.error_at(offset, "this is not UTF-8 text; save the file as UTF-8"))
            }
            _ => Ok(source),
        }
    }
}

/// The text of an input, and the name by which errors call it.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    pub(crate) fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
        }
    }

    /// Reads a file. The outer error is the system's, and the inner one is about the file's content.
    pub(crate) fn read(path: &Path, most_bytes: u64) -> io::Result<Result<Self, InputError>> {
        Ok(Binary::read(path, most_bytes)?.into_text())
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// An error about `part`, which is a slice of the text.
    pub fn error(&self, part: &str, message: impl fmt::Display) -> InputError {
        self.error_at(self.offset_of(part), message)
    }

    pub(crate) fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr())
    }

    /// An error at a line and a column of characters, both counted from 1.
    pub fn error_on_line(
        &self,
        line: usize,
        column: usize,
        message: impl fmt::Display,
    ) -> InputError {
        let text = self
            .text
            .split_inclusive('\n')
            .nth(line.saturating_sub(1))
            .unwrap_or(&self.text[self.text.len()..]);
        let before = text
            .char_indices()
            .nth(column.saturating_sub(1))
            .map_or(text.trim_end().len(), |(offset, _)| offset);
        self.error(&text[before..], message)
    }

    /// An error at a byte offset.
    pub fn error_at(&self, offset: usize, message: impl fmt::Display) -> InputError {
        let start = self
            .text
            .floor_char_boundary(offset.min(self.text.trim_end().len()));
        let rest = &self.text[start..];
        let word = rest
            .find(|c: char| c.is_whitespace() || ",:}]".contains(c))
            .unwrap_or(rest.len());
        let span = start..start + rest.floor_char_boundary(word.min(60));
        let snippet = Snippet::source(&self.text)
            .path(&self.name)
            .annotation(AnnotationKind::Primary.span(span));
        InputError(
            Renderer::plain().render(&[Level::ERROR
                .primary_title(message.to_string())
                .element(snippet)]),
        )
    }
}
