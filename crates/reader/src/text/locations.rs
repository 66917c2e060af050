//! Turns `!dbg` attachments into places in the source. As in LLVM, debug information that is wrong is left out.

use rustc_hash::FxHashMap;
use wavelift_ir::{Lines, Location};

use super::Parser;
use super::cursor::Cursor;
use crate::build::{Metadata, Node};

impl<'a> Parser<'a> {
    /// Reads each location and each scope once, and no other debug information at all.
    pub fn lines(&mut self) -> Lines {
        let mut lines = Lines::default();
        lines.count = self.cursor.line;
        let (mut locations, mut files) = (FxHashMap::default(), FxHashMap::default());
        for (line, reference) in std::mem::take(&mut self.debug_locations) {
            let Ok(node) = self.follow(reference) else { continue };
            let location = *locations.entry(node.position).or_insert_with(|| {
                let [line, column, scope] = self.fields(node, [b"line", b"column", b"scope"]);
                let scope = self.follow(scope?.here()).ok()?;
                let file = (*files.entry(scope.position).or_insert_with(|| self.file_of(scope, &mut lines)))?;
                let number = |field: Option<Cursor>| field.and_then(|mut at| at.number().ok()).unwrap_or(0) as u32;
                Some(Location { file, line: number(line), column: number(column) })
            });
            location.into_iter().for_each(|location| lines.set_location(line, location));
        }
        lines
    }

    fn file_of(&mut self, scope: Node, lines: &mut Lines) -> Option<u32> {
        let [file] = self.fields(scope, [b"file"]);
        let file = self.follow(file?.here()).ok()?;
        let [directory, name] = self.fields(file, [b"directory", b"filename"]).map(|field| field?.text().ok());
        Some(lines.add_file(&directory.unwrap_or_default(), &name?))
    }

    /// Where the values of these fields start, in a node such as `!DIFile(key: value, ...)`.
    fn fields<const N: usize>(&self, node: Node, keys: [&[u8]; N]) -> [Option<Cursor<'a>>; N] {
        let (mut cursor, mut values) = (self.cursor.moved_to(node), [None; N]);
        let mut has_next = cursor.name(b'!').is_ok() && cursor.eat(b'(');
        while has_next {
            let key = cursor.word();
            if let (true, Some(at)) = (cursor.eat(b':'), keys.iter().position(|&wanted| wanted == key)) {
                values[at] = Some(cursor);
            }
            has_next = values.iter().any(Option::is_none) && cursor.skip_past_comma();
        }
        values
    }
}
