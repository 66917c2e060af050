//! The YAML of `.amdgpu_metadata`, into the tree that the note holds.

use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use wavelift_object::MetadataNode;

use crate::cursor::parse_integer;
use crate::{Error, Result, require};

const MAX_DEPTH: u32 = 16;
/// Their values are text even where they look like a number or a flag.
const TEXT_KEYS: [&str; 5] = [".name", ".symbol", ".type_name", ".vec_type_hint", "amdhsa.printf"];

/// An error's line counts from the start of `text`.
pub(super) fn parse(text: &str) -> std::result::Result<MetadataNode, Error> {
    let yaml: String = text.lines().flat_map(|line| [without_comment(line), "\n"]).collect();
    let mut reader = Reader { events: Parser::new_from_str(&yaml), line: 1 };
    let tree = reader.node("", 0).and_then(|tree| tree.ok_or("the metadata is empty".into()));
    tree.map_err(|cause| Error { line: reader.line, cause })
}

/// The assembler's comments may stand in the YAML too, and a tab may indent its first and last lines.
fn without_comment(line: &str) -> &str {
    let start = [";", "//"].iter().filter_map(|marker| line.find(marker)).min();
    let code = &line[..start.filter(|&start| !line[..start].contains(['"', '\''])).unwrap_or(line.len())];
    if matches!(code.trim(), "" | "---" | "...") { code.trim() } else { code }
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    line: u32,
}

impl Reader<'_> {
    /// The next node, or none at the end of a list or a map. `key` is the nearest one above it.
    fn node(&mut self, key: &str, depth: u32) -> Result<Option<MetadataNode>> {
        require(depth < MAX_DEPTH, format_args!("the metadata is nested more than {MAX_DEPTH} deep"))?;
        let Some(next) = self.events.next() else { return Ok(None) };
        let (event, span) = next.map_err(|error| {
            self.line = error.marker().line() as u32;
            format!("the metadata is not YAML: {}", error.info())
        })?;
        self.line = span.start.line() as u32;
        Ok(Some(match event {
            Event::StreamStart | Event::DocumentStart(_) => return self.node(key, depth),
            Event::Alias(_) => return Err("aliases are not supported in the metadata".into()),
            Event::Scalar(text, style, _, tag) => match (parse_integer(&text), &*text) {
                _ if TEXT_KEYS.contains(&key) || tag.is_some_and(|tag| tag.suffix == "str") => {
                    MetadataNode::Text(text.into())
                }
                (Some(number), _) => MetadataNode::Number(number as u64),
                (_, "true" | "false") if style == ScalarStyle::Plain => MetadataNode::Flag(text == "true"),
                _ => MetadataNode::Text(text.into()),
            },
            Event::SequenceStart(..) => {
                MetadataNode::List(std::iter::from_fn(|| self.node(key, depth + 1).transpose()).collect::<Result<_>>()?)
            }
            Event::MappingStart(..) => MetadataNode::Map(self.entries(depth + 1)?),
            _ => return Ok(None),
        }))
    }

    fn entries(&mut self, depth: u32) -> Result<BTreeMap<String, MetadataNode>> {
        let mut entries = BTreeMap::new();
        while let Some(key) = self.node("", depth)? {
            let MetadataNode::Text(key) = key else { return Err("a key of the metadata must be a name".into()) };
            require(!entries.contains_key(&key), format_args!("`{key}` is given twice"))?;
            let value = self.node(&key, depth)?.ok_or_else(|| format!("`{key}` has no value"))?;
            entries.insert(key, value);
        }
        Ok(entries)
    }
}
