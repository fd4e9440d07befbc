//! The nearest valid name, for error messages.

/// The most names that a message lists.
const MOST_LISTED: usize = 24;

fn distance(a: &str, b: &str) -> usize {
    let start = |text: &str| text.chars().take(64).collect::<String>().to_lowercase();
    strsim::osa_distance(&start(a), &start(b))
}

pub(crate) fn is_near(name: &str, valid: &str) -> bool {
    distance(name, valid) <= name.len().max(valid.len()).div_ceil(3)
}

/// A message such as "unknown key `latncy`; did you mean `latency`?".
pub(crate) fn unknown(
    what: &str,
    name: &str,
    valid: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    let nearest = valid
        .iter()
        .map(AsRef::as_ref)
        .min_by_key(|valid| distance(name, valid));
    let advice = match nearest {
        None => "there are none here".to_owned(),
        Some(nearest) if is_near(name, nearest) => format!("did you mean `{nearest}`?"),
        Some(nearest) if valid.len() > MOST_LISTED => format!("the nearest is `{nearest}`"),
        Some(_) => {
            let quoted: Vec<_> = valid
                .iter()
                .map(|valid| format!("`{}`", valid.as_ref()))
                .collect();
            format!("the choices are {}", quoted.join(", "))
        }
    };
    format!("unknown {what} `{name}`; {advice}")
}
