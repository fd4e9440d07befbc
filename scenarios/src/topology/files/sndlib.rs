//! SNDlib's native format: sections of nodes, links and demands, in parentheses.

use super::graph::{Demand, Graph, Line, Site};
use super::tokens::Tokens;
use crate::input::{InputError, Source};
use crate::language::Settled;
use paceline_core::network::Capacity;
use paceline_core::units::Rate;

struct Reader<'a>(Tokens<'a>);

impl<'a> Reader<'a> {
    fn token(&mut self, wanted: &str, fits: impl Fn(&str) -> bool) -> Result<&'a str, InputError> {
        match self.0.next()? {
            Some(token) if fits(token) => Ok(token),
            Some(token) => Err(self.0.source.error(
                token,
                format!("expected {wanted} here, as SNDlib's native format has"),
            )),
            None => Err(self.0.source.error_at(
                usize::MAX,
                format!("the file ends where {wanted} was expected"),
            )),
        }
    }

    fn bracket(&mut self, bracket: &str) -> Result<(), InputError> {
        self.token(&format!("`{bracket}`"), |token| token == bracket)
            .map(drop)
    }

    fn name(&mut self) -> Result<&'a str, InputError> {
        self.token("a name", |token| token != "(" && token != ")")
    }

    fn number(&mut self) -> Result<f64, InputError> {
        let number = |token: &str| token.parse().ok().filter(|number: &f64| number.is_finite());
        Ok(number(self.token("a number", |token| number(token).is_some())?).unwrap_or_default())
    }

    /// Takes this token, if it is the next.
    fn takes(&mut self, token: &str) -> Result<bool, InputError> {
        Ok(self.0.peek()? == Some(token) && self.0.next()?.is_some())
    }

    /// Passes over all up to the parenthesis that closes an open one.
    fn skip_group(&mut self) -> Result<(), InputError> {
        let mut depth = 1u64;
        while depth > 0 {
            match self.token("`)`", |_| true)? {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    /// An entry's id and its two nodes. Returns those, and where it begins.
    fn ends(&mut self) -> Result<([String; 2], usize), InputError> {
        let id = self.name()?;
        self.bracket("(")?;
        let ends = [self.name()?.to_owned(), self.name()?.to_owned()];
        self.bracket(")")?;
        Ok((ends, self.0.source.offset_of(id)))
    }

    fn site(&mut self) -> Result<Site, InputError> {
        let name = self.name()?;
        let mut position = None;
        if self.takes("(")? {
            let longitude = self.number()?;
            position = Some((self.number()?, longitude));
            self.bracket(")")?;
        }
        Ok(Site {
            id: name.to_owned(),
            label: name.to_owned(),
            position,
            offset: self.0.source.offset_of(name),
        })
    }

    fn line(&mut self) -> Result<Line, InputError> {
        let (ends, offset) = self.ends()?;
        let [mbps, _capacity_cost, routing_cost, _setup_cost] = [
            self.number()?,
            self.number()?,
            self.number()?,
            self.number()?,
        ];
        self.bracket("(")?;
        self.skip_group()?;
        let capacity =
            (mbps > 0.0).then(|| Capacity::Rate(Rate::from_bps((mbps * 1e6).round() as u64)));
        let settings = Settled {
            capacity,
            ..Settled::default()
        };
        let weight = (routing_cost > 0.0).then_some(routing_cost);
        Ok(Line {
            ends,
            settings,
            weight,
            bare: None,
            offset,
        })
    }

    fn demand(&mut self) -> Result<Demand, InputError> {
        let (ends, offset) = self.ends()?;
        let _routing_unit = self.number()?;
        let value = self.number()?;
        let _longest_path = self.name()?;
        Ok(Demand {
            ends,
            value,
            offset,
        })
    }
}

pub(super) fn read(source: &Source) -> Result<Graph, InputError> {
    let mut reader = Reader(Tokens::new(source, ['(', ')']));
    let mut graph = Graph::default();
    if reader.0.peek()?.is_some_and(|first| first.starts_with('?')) {
        reader.0.skip_line();
    }
    while let Some(section) = reader.0.next()? {
        reader.bracket("(")?;
        let section = section.to_uppercase();
        if !["NODES", "LINKS", "DEMANDS"].contains(&section.as_str()) {
            reader.skip_group()?;
            continue;
        }
        while !reader.takes(")")? {
            match section.as_str() {
                "NODES" => graph.sites.push(reader.site()?),
                "LINKS" => graph.lines.push(reader.line()?),
                _ => graph.demands.push(reader.demand()?),
            }
        }
    }
    if graph
        .lines
        .iter()
        .any(|line| line.settings.capacity.is_some())
    {
        graph
            .assumptions
            .push("the links' installed capacities are in Mbps".into());
    }
    Ok(graph)
}
