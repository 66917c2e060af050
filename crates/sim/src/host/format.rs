//! C's `printf`, with OpenCL's vectors, on arguments that are given as bytes.

use fish_printf::{Arg, printf_c_locale};

use super::Printed;
use crate::number::from_half;

/// Wider fields and longer precisions than this are printed as they are written.
const MAX_WIDTH: u32 = 1 << 16;

/// Prints a message as HIP packs it: each number in 8 bytes, each string padded to a multiple of them, and the format
/// first unless it is given. Returns the number of bytes printed.
pub fn print_packed(format: Option<&str>, mut rest: &[u8], is_error: bool, printed: &mut Printed) -> usize {
    let mut next = |is_string: bool| {
        let length = if is_string { rest.iter().position(|&byte| byte == 0)? + 1 } else { 8 };
        rest.split_off(..length.next_multiple_of(8))
    };
    let format = format.map_or_else(|| string(next(true).unwrap_or_default()), String::from);
    let out = if is_error { &mut printed.stderr } else { &mut printed.stdout };
    let before = out.len();
    print(&format, next, out);
    out.len() - before
}

/// `next` gives an argument, when told whether it is a string. A conversion that is wrong is printed as it is written.
pub fn print<'a>(mut format: &str, mut next: impl FnMut(bool) -> Option<&'a [u8]>, out: &mut String) {
    while let Some((text, rest)) = format.split_once('%') {
        out.push_str(text);
        let end = rest.find(|letter| "diouxXfFeEgGaAcsp%".contains(letter)).map_or(rest.len(), |at| at + 1);
        let conversion;
        (conversion, format) = rest.split_at(end);
        out.push_str(&convert(conversion, &mut next).unwrap_or_else(|| format!("%{conversion}")));
    }
    out.push_str(format);
}

fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// `written` is what follows `%`: flags, width and precision, then a vector's length, a size and the letter.
fn convert<'a>(written: &str, next: &mut impl FnMut(bool) -> Option<&'a [u8]>) -> Option<String> {
    let letter = written.chars().next_back()?;
    if letter == '%' {
        return Some("%".into());
    }
    let (layout, rest) = written.split_at(written.find(char::is_alphabetic)?);
    let rest = rest.strip_suffix(letter)?;
    let size = rest.trim_start_matches(|digit: char| digit == 'v' || digit.is_ascii_digit());
    let lanes: usize = rest.strip_suffix(size)?.strip_prefix('v').map_or(Some(1), |lanes| lanes.parse().ok())?;

    let mut layout = layout.to_owned();
    while let Some((before, after)) = layout.split_once('*') {
        layout = match (number(next(false)?) as i32, before.strip_suffix('.')) {
            (..0, Some(without_precision)) => format!("{without_precision}{after}"),
            (0, None) => format!("{before}{after}"),
            (given, _) => format!("{before}{given}{after}"),
        };
    }
    let mut numbers = layout.split(|other: char| !other.is_ascii_digit()).filter(|digits| !digits.is_empty());
    if !numbers.all(|digits| digits.parse().is_ok_and(|number: u32| number <= MAX_WIDTH)) || lanes > 16 {
        return None;
    }

    let bytes = next(letter == 's')?;
    // Three elements take the room of four.
    let stride = Some(bytes.len() / lanes.next_power_of_two()).filter(|&stride| stride > 0)?;
    let unused_bits = match size {
        _ if letter == 'p' => 0,
        "hh" => 56,
        "h" => 48,
        "" | "hl" => 32,
        _ => 0,
    };
    let unused_bits = unused_bits.max(64 - 8 * stride.min(8));
    let specification = if letter == 'p' { format!("%#{layout}x") } else { format!("%{layout}{letter}") };
    let element = |bytes: &[u8]| {
        let bits = number(bytes);
        let argument = match letter {
            's' => Arg::String(string(bytes)),
            'c' => Arg::UInt(bits & 0xff),
            'd' | 'i' => Arg::SInt((bits << unused_bits) as i64 >> unused_bits, 64),
            'o' | 'u' | 'x' | 'X' | 'p' => Arg::UInt(bits << unused_bits >> unused_bits),
            _ if stride == 2 || size == "h" => Arg::Float(from_half(bits as u32 & 0xffff).into()),
            _ if stride == 4 => Arg::Float(f32::from_bits(bits as u32).into()),
            _ => Arg::Float(f64::from_bits(bits)),
        };
        let mut text = String::new();
        printf_c_locale(&mut text, specification.as_str(), &mut [argument]).ok().map(|_| text)
    };
    Some(bytes.chunks(stride).take(lanes).map(element).collect::<Option<Vec<_>>>()?.join(","))
}

#[test]
fn conversions_are_those_of_c() {
    let (minus, half) = ((-3i64).to_le_bytes(), 0.5f64.to_le_bytes());
    let cases: [(&str, &[&[u8]], &str); 7] = [
        ("%d %u %hhx %ld %lu", &[&minus[..]; 5], "-3 4294967293 fd -3 18446744073709551613"),
        ("%*d|%.*f|%5%", &[&minus, &[7], &minus, &half], "7  |0.500000|%"),
        ("%e %g %a %+06.1f", &[&half[..]; 4], "5.000000e-01 0.5 0x1p-1 +000.5"),
        ("%-4s|%c|%p", &[b"ab\0\0", b"z", &[0, 1]], "ab  |z|0x100"),
        ("%v3hhd %#v2hx", &[&[1, 255, 3, 9], &[1, 0, 0, 1]], "1,-1,3 0x1,0x100"),
        ("%999999999d %d", &[], "%999999999d %d"),
        ("100%", &[], "100%"),
    ];
    for (format, arguments, expected) in cases {
        let (mut arguments, mut out) = (arguments.iter().copied(), String::new());
        print(format, |_| arguments.next(), &mut out);
        assert_eq!(out, expected);
    }
}
