//! The buffer to which OpenCL's `printf`, and HIP's buffered one, append a record for each call.

use std::collections::BTreeMap;

use super::{Printed, format};
use crate::memory::Memory;

/// OpenCL's least `CL_DEVICE_PRINTF_BUFFER_SIZE`. A call that finds the buffer full prints nothing.
const BYTES: u32 = 1 << 20;
/// Two dwords come before the records: how many bytes of them there are, and the buffer's size.
const HEADER_BYTES: usize = 8;

pub fn new(memory: &mut Memory) -> Result<u64, String> {
    let region = memory.add("the printf buffer".into(), BYTES.into(), 0)?;
    region.write(4, 4, BYTES);
    Ok(region.base)
}

fn take_dword(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?))
}

/// Prints the records, up to one that makes no sense.
pub fn print(buffer: &[u8], formats: &[String], printed: &mut Printed) -> Option<()> {
    let mut records = buffer[HEADER_BYTES..].get(..take_dword(&mut &*buffer)? as usize)?;
    let hashed: BTreeMap<_, _> =
        formats.iter().filter_map(|entry| entry.strip_prefix("0:0:")?.split_once(',')).collect();
    let numbered: BTreeMap<_, _> = formats.iter().filter_map(|entry| entry.split_once(':')).collect();
    while let Some(first) = take_dword(&mut records) {
        if !numbered.contains_key("0") {
            print_opencl(numbered.get(first.to_string().as_str())?, &mut records, &mut printed.stdout)?;
            continue;
        }
        // HIP's first dword: whether it goes to standard error, whether a hash stands for the format, and the size.
        let mut record = records.split_off(..(first as usize >> 2).checked_sub(4)?)?;
        let hash = |bytes: &[u8]| Some(format!("{:x}", u64::from_le_bytes(*bytes.first_chunk()?)));
        let format = if first & 2 == 0 { None } else { Some(*hashed.get(hash(record.split_off(..8)?)?.as_str())?) };
        format::print_packed(format, record, first & 1 == 1, printed);
    }
    Some(())
}

/// `entry` is the number of arguments, the size of each, and the format, with colons between.
fn print_opencl(entry: &str, record: &mut &[u8], out: &mut String) -> Option<()> {
    let (count, mut rest) = entry.split_once(':')?;
    let mut arguments = Vec::new();
    for _ in 0..count.parse::<u32>().ok()? {
        let size;
        (size, rest) = rest.split_once(':')?;
        arguments.push(record.split_off(..size.parse().ok()?)?);
    }
    let unescape = |text: String, &(character, escape): &(char, &str)| text.replace(escape, &character.to_string());
    let mut arguments = arguments.into_iter();
    format::print(&wavelift_object::PRINTF_ESCAPES.iter().fold(rest.into(), unescape), |_| arguments.next(), out);
    Some(())
}
