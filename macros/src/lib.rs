//! Attributes that stand for serde's and schemars's derives.
//!
//! The derives themselves need those crates as direct dependencies. These find them through `paceline`.

use proc_macro::TokenStream;

const SERDE: &str = r#"#[serde(crate = "::paceline::serde")]"#;

fn with_attributes(attributes: &str, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let prefix = if arguments.is_empty() {
        attributes
    } else {
        r#"compile_error!("this attribute takes no arguments");"#
    };
    prefix
        .parse::<TokenStream>()
        .into_iter()
        .flatten()
        .chain(item)
        .collect()
}

/// Lets a scenario set a struct's fields: it stands for `#[derive(Deserialize, JsonSchema)]`.
///
/// Doc comments become the help. Mark a field that is state and not a parameter `#[serde(skip)]`.
#[proc_macro_attribute]
pub fn params(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let derive = "#[derive(::paceline::serde::Deserialize, ::paceline::schemars::JsonSchema)]";
    with_attributes(
        &format!(r#"{derive}{SERDE}#[schemars(crate = "::paceline::schemars")]"#),
        arguments,
        item,
    )
}

/// Makes a type fit to be a message: it stands for `#[derive(Serialize, Deserialize)]`.
#[proc_macro_attribute]
pub fn message(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let derive = "#[derive(::paceline::serde::Serialize, ::paceline::serde::Deserialize)]";
    with_attributes(&format!("{derive}{SERDE}"), arguments, item)
}
