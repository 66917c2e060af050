//! Launch files, what a wave starts with, and workgroups that run together.

use std::num::NonZeroUsize;
use std::path::Path;

use wavelift_isa::{Flags, Inst, Op::*};
use wavelift_object::{ArgumentKind, HIDDEN_ARGUMENT_BYTES};
use wavelift_sim::{Argument, Launch};

use crate::harness::*;

fn parse(rest: &str) -> Result<Launch, String> {
    let text = format!("\u{feff}{{\r\n\"kernel\": \"k\", \"groups\": [1, 1, 1], \"group_size\": [1, 1, 1], {rest}}}");
    Launch::from_json(&text, Path::new("nowhere")).map_err(|error| error.to_string())
}

#[test]
fn launch_files() {
    let launch =
        parse(r#""buffers": {"x": {"size": 4, "hex": "0aFF"}}, "args": [{"buffer": "x", "offset": 2}, {"lds": 8}]"#)
            .unwrap();
    assert_eq!(launch.buffers["x"].contents, [10, 255]);
    assert_eq!(launch.arguments, [Argument::Pointer { buffer: "x".into(), offset: 2 }, Argument::Lds(8)]);
    for (rest, message) in [
        (r#""grid": 1"#, "unknown field `grid`"),
        (r#""args": [{"hex": "1"}]"#, "args[0]: `hex` is malformed"),
        (r#""args": [{"hex": "01", "lds": 4}]"#, "args[0]: give exactly one of"),
        (r#""buffers": {"../x": {"size": 4}}"#, "buffer `../x`: the name must be"),
        (r#""buffers": {"x": {"size": 4, "file": "x.bin"}}"#, "buffer `x`: cannot read nowhere"),
    ] {
        let error = parse(rest).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_launch_must_suit_its_kernel() {
    let refusal =
        |change: fn(&mut Launch)| Test::new(RDNA).with(|test| change(&mut test.launch)).run().unwrap_err().to_string();
    assert_eq!(refusal(|launch| launch.kernel = "k".into()), "the code object has no kernel `k`; it has `test`");
    assert_eq!(refusal(|launch| launch.arguments.truncate(1)), "`test` takes 2 arguments, but `args` has 1");
    assert_eq!(
        refusal(|launch| launch.arguments[1] = Argument::Bytes(vec![0; 4])),
        "args[1]: the kernel takes 8 bytes here, not 4"
    );
    assert_eq!(
        refusal(|launch| launch.arguments[1] = Argument::Lds(4)),
        "args[1]: the kernel does not take a `__local` pointer here"
    );
    assert_eq!(refusal(|launch| launch.buffers.clear()), "args[0]: there is no buffer `registers`");
    assert_eq!(
        refusal(|launch| launch.dynamic_lds = 65536),
        "the launch needs 66560 bytes of LDS, but the limit is 65536"
    );
    assert!(refusal(|launch| launch.group_size = [64, 64, 1]).ends_with("at most 1024 work-items"));
    assert!(refusal(|launch| launch.groups[1] = 0).contains("cannot be zero"));
    assert!(refusal(|launch| launch.buffers.get_mut("data").unwrap().size = 8).ends_with("exceed its size, 8"));
    assert!(refusal(|launch| launch.buffers.get_mut("data").unwrap().size = u64::MAX).contains("is larger than"));
}

#[test]
fn waves_start_with_their_ids_and_the_listed_hidden_arguments() {
    for target in BOTH {
        let test = Test::new(target).with(|test| {
            test.kernel.inputs.last_item_dimension = 1;
            test.kernel.kernarg_bytes += HIDDEN_ARGUMENT_BYTES;
            test.kernel.arguments.extend(
                wavelift_object::Argument::hidden(Default::default(), 16)
                    .filter(|slot| slot.kind == ArgumentKind::HiddenBlockCountX),
            );
            (test.launch.groups, test.launch.group_size) = ([5, 1, 1], [3, 2, 2]);
        });
        let body = [
            inst(S_LOAD_B64, s(4, 2), [s(0, 2)]).with_imm(16),
            inst(V_MOV_B32, v(1, 1), [test.group_id()]),
            inst(V_LSHLREV_B32, v(4, 1), [int(4), v(1, 1)]),
            wait(),
            inst(V_MOV_B32, v(2, 1), [s(4, 1)]),
            inst(V_MOV_B32, v(3, 1), [s(5, 1)]),
            inst(GLOBAL_STORE_B128, NONE, [v(4, 1), v(0, 4), DATA]),
        ];
        // The last active lane's store stays.
        let data = dwords(&test.then(&body).run().unwrap().buffers["data"]);
        assert_eq!(data[12..15], [2 | 1 << 10, 3, 5]);
        assert_ne!(data[15], 1, "the count in y is not listed, so it is not filled");
    }
}

#[test]
fn workgroups_can_wait_for_each_other_and_runs_repeat_exactly() {
    for target in BOTH {
        let run = |threads| {
            let test = Test::new(target).with(|test| {
                (test.launch.groups, test.launch.group_size) = ([6, 1, 1], [128, 1, 1]);
                test.options.threads = NonZeroUsize::new(threads).unwrap();
            });
            // Every work-item counts itself, and then waits for all the others.
            let (counter, vcc) = (s(40, 2), test.target.vcc().into());
            let body = [
                inst(V_MOV_B32, v(1, 1), [int(0)]),
                inst(V_MOV_B32, v(2, 1), [int(1)]),
                inst(GLOBAL_ATOMIC_ADD_U32, NONE, [v(1, 1), v(2, 1), counter]),
                inst(GLOBAL_ATOMIC_OR_B32, v(3, 1), [v(1, 1), v(1, 1), counter]).with_flags(Flags::GLC),
                wait(),
                inst(V_CMP_NE_U32, vcc, [int(6 * 128), v(3, 1)]),
                control(S_CBRANCH_VCCNZ, -6),
                Inst::new(S_BARRIER),
            ];
            test.then(&body).run().unwrap()
        };
        assert_eq!(dwords(&run(1).buffers["registers"])[0], 6 * 128);
        assert_eq!(run(1), run(4));
    }
}
