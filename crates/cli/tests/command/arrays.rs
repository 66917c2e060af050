//! Buffers with a type and a shape. The Python tests have NumPy itself write and read such files.

use crate::directory::Directory;

const RUN: &str = "run saxpy.hsaco launch.json";

fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// A launch that adds half of two elements of `x` to `y`.
fn prepare(here: &Directory, y: &str, x: &str) {
    here.succeeds("compile saxpy.ll --mcpu gfx942");
    let rest = r#""args": [{"buffer": "y"}, {"buffer": "x"}, {"hex": "0000003f"}, {"hex": "02000000"}]"#;
    let grid = r#""kernel": "saxpy", "groups": [1, 1, 1], "group_size": [64, 1, 1]"#;
    here.write("launch.json", format!(r#"{{{grid}, "buffers": {{"y": {{{y}}}, "x": {{{x}}}}}, {rest}}}"#));
}

#[test]
fn an_array_that_a_run_writes_feeds_the_next() {
    let here = Directory::new();
    here.write("x.npy", npy("<f4", "(2,)", &[4f32, 6.0].map(f32::to_le_bytes).concat()));
    prepare(&here, r#""dtype": "float32", "shape": [1, 3]"#, r#""npy": "x.npy""#);
    assert_eq!(here.succeeds(&format!("{RUN} --out out --print y")), "y: 2.0 3.0 0.0\n");
    assert!(here.read("out/y.npy").ends_with(&here.read("out/y.bin")));
    prepare(&here, r#""npy": "out/y.npy""#, r#""npy": "out/x.npy""#);
    assert_eq!(here.succeeds(&format!("{RUN} --print y")), "y: 4.0 6.0 0.0\n");
}

/// From the seed 0, SplitMix64 gives 0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4 and 0x06c45d188009454f.
#[test]
fn random_contents_never_change() {
    let here = Directory::new();
    for (dtype, numbers) in [("uint32", "113 55 3"), ("float64", "0.765625 -0.140625 -0.953125")] {
        prepare(&here, r#""size": 8"#, &format!(r#""dtype": "{dtype}", "shape": [3], "random": 0"#));
        assert_eq!(here.succeeds(&format!("{RUN} --print x")), format!("x: {numbers}\n"));
    }
    here.fails(&format!("{RUN} --print y"), 1, "buffer `y` has no type");
}

#[test]
fn what_cannot_be_a_buffer_is_named() {
    let here = Directory::new();
    for (x, file, cause) in [
        (r#""npy": "x.npy""#, npy(">f4", "(2,)", &[0; 8]), "big-endian"),
        (r#""npy": "x.npy""#, npy("|O", "(2,)", &[0; 8]), "Python objects"),
        (r#""npy": "x.npy""#, npy("<f4", "(3,)", &[0; 8]), "does not hold the 12 bytes"),
        (r#""npy": "x.npy""#, npy("<f4", "(65536, 65536)", &[]), "larger than"),
        (r#""npy": "x.npy""#, b"1.0, 2.0, 3.0".into(), "cannot read x.npy"),
        (r#""size": 8, "file": "x.npy""#, npy("<f4", "(2,)", &[0; 8]), "name it with `npy`"),
        (r#""size": 8, "npy": "x.npy""#, Vec::new(), "exactly one of"),
        (r#""size": 8, "random": 1"#, Vec::new(), "needs a `dtype`"),
        (r#""dtype": "f4", "shape": [2]"#, Vec::new(), "not one of int8"),
    ] {
        here.write("x.npy", file);
        prepare(&here, r#""size": 8"#, x);
        here.fails(RUN, 1, cause);
    }
}
