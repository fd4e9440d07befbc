//! Splits a file into words, quoted texts and brackets, and passes over `#` comments.

use crate::input::{InputError, Source};

pub(super) struct Tokens<'a> {
    pub source: &'a Source,
    rest: &'a str,
    brackets: [char; 2],
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a Source, brackets: [char; 2]) -> Self {
        Self {
            source,
            rest: source.text(),
            brackets,
        }
    }

    pub fn skip_line(&mut self) {
        self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
    }

    pub fn peek(&mut self) -> Result<Option<&'a str>, InputError> {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.skip_line();
            self.rest = self.rest.trim_start();
        }
        let length = match self.rest.chars().next() {
            None => return Ok(None),
            Some('"') => {
                2 + self.rest[1..]
                    .find('"')
                    .ok_or_else(|| self.source.error(self.rest, "this quote is never closed"))?
            }
            Some(first) if self.brackets.contains(&first) => 1,
            Some(_) => self
                .rest
                .find(|c: char| c.is_whitespace() || self.brackets.contains(&c))
                .unwrap_or(self.rest.len()),
        };
        Ok(Some(&self.rest[..length]))
    }

    /// The next token, as a slice of the file.
    pub fn next(&mut self) -> Result<Option<&'a str>, InputError> {
        Ok(self
            .peek()?
            .inspect(|token| self.rest = &self.rest[token.len()..]))
    }
}
