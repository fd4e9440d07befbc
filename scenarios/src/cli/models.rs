//! `sim models`.

use super::exit::{Failure, print};
use crate::input::InputError;
use crate::input::suggest::unknown;
use crate::language::Registry;
use crate::language::schema::{self, help};
use clap::Args;
use serde_json::Value;
use std::io::{self, Write};

#[derive(Args)]
pub(super) struct Models {
    /// The model to show
    name: Option<String>,
}

impl Models {
    pub fn execute(self, registry: &Registry) -> Result<(), Failure> {
        let models = registry.models();
        let Some(wanted) = self.name else {
            return print(|output| {
                for kind in models.chunk_by(|a, b| a.0 == b.0) {
                    writeln!(output, "{}", kind[0].0)?;
                    kind.iter().try_for_each(|&(_, name, schema)| {
                        list(output, name, &schema::of(schema))
                    })?;
                    writeln!(output)?;
                }
                writeln!(
                    output,
                    "For the help of a model's parameters: sim models NAME"
                )
            });
        };
        if !models.iter().any(|model| model.1 == wanted) {
            return Err(InputError::new(unknown(
                "model",
                &wanted,
                models.iter().map(|model| model.1),
            ))
            .into());
        }
        let mut named = models.iter().filter(|model| model.1 == wanted);
        print(|output| {
            named.try_for_each(|&(kind, name, schema)| {
                describe(output, kind, name, &schema::of(schema))
            })
        })
    }
}

fn parameters(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn default(parameter: &Value) -> Option<String> {
    match &parameter["default"] {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn list(output: &mut dyn Write, name: &str, schema: &Value) -> io::Result<()> {
    writeln!(output, "  {name:<16} {}", help(schema))?;
    let key = |(key, parameter): (&String, _)| {
        default(parameter).map_or(key.clone(), |default| format!("{key}={default}"))
    };
    let keys: Vec<_> = parameters(schema).map(key).collect();
    keys.chunks(6)
        .try_for_each(|keys| writeln!(output, "  {:16}   {}", "", keys.join(", ")))
}

fn describe(output: &mut dyn Write, kind: &str, name: &str, schema: &Value) -> io::Result<()> {
    writeln!(output, "{name} ({kind})\n{}", help(schema))?;
    for (key, parameter) in parameters(schema) {
        let required = schema["required"]
            .as_array()
            .is_some_and(|required| required.iter().any(|other| other == key));
        let need = default(parameter).map_or(
            if required { "required" } else { "optional" }.into(),
            |default| format!("default {default}"),
        );
        writeln!(
            output,
            "\n  {key}: {}; {need}\n      {}",
            kind_of(parameter),
            help(parameter)
        )?;
        for choice in parameter["oneOf"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|choice| choice["const"].is_string())
        {
            writeln!(
                output,
                "      {}: {}",
                choice["const"].as_str().unwrap_or_default(),
                help(choice)
            )?;
        }
    }
    Ok(())
}

/// What sort of value a parameter takes, in words.
fn kind_of(parameter: &Value) -> String {
    let options = ["oneOf", "anyOf", "enum"]
        .into_iter()
        .find_map(|key| parameter[key].as_array());
    if let Some(text) = parameter["title"]
        .as_str()
        .or(parameter["const"].as_str())
        .or(parameter.as_str())
    {
        text.to_owned()
    } else if let Some(options) = options {
        let options = options
            .iter()
            .filter(|option| !option.is_null() && option["type"] != "null");
        options.map(kind_of).collect::<Vec<_>>().join(" | ")
    } else {
        match parameter["type"].as_str().or(parameter["type"][0].as_str()) {
            Some("integer") => "a whole number",
            Some("number") => "a number",
            Some("boolean") => "true | false",
            Some("string") => "text",
            Some("array") => "a list",
            _ => "keys and values",
        }
        .to_owned()
    }
}
