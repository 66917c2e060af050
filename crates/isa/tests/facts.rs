//! Constants, opcodes, targets and wait counters.

use wavelift_isa::{Counter, Op, Operand, PROCESSORS, Target, Type, Waits};

#[test]
fn constants_are_inline_if_they_can_be() {
    let cases = [
        (64, Type::U32, Some(Operand::Inline(192))),
        (65, Type::U32, Some(Operand::Literal(65))),
        (0xfff0, Type::I16, Some(Operand::Inline(208))),
        (0x3c00, Type::F16, Some(Operand::Inline(242))),
        (0x3c00, Type::U16, Some(Operand::Literal(0x3c00))),
        (0x3c00, Type::F16.times(2), Some(Operand::Inline(242))),
        (0x3c00_3c00, Type::F16.times(2), Some(Operand::Literal(0x3c00_3c00))),
        (0xffff_ffff, Type::I16.times(2), Some(Operand::Inline(193))),
        (0x3f80_0000_3f80_0000, Type::F32.times(2), None),
        (0x3f80_0000, Type::F32.times(16), Some(Operand::Inline(242))),
        (0x4040_0000, Type::F32.times(16), None),
        (1f64.to_bits(), Type::U64, Some(Operand::Inline(242))),
        (3f64.to_bits(), Type::F64, Some(Operand::Literal(0x4008_0000))),
        (0.1f64.to_bits(), Type::F64, None),
        (0x7fff_ffff, Type::I64, Some(Operand::Literal(0x7fff_ffff))),
        (0xffff_ffff, Type::U64, None),
    ];
    for (bits, ty, expected) in cases {
        assert_eq!(Operand::constant(bits, ty), expected, "{bits:#x} as {ty:?}");
        assert!(expected.is_none_or(|operand| operand.value(ty) == Some(bits)), "{bits:#x} as {ty:?}");
    }
}

#[test]
fn literals_widen_by_type() {
    let values = [Type::U64, Type::I64, Type::F64].map(|ty| Operand::Literal(0x8000_0000).value(ty));
    assert_eq!(values, [0x8000_0000, 0xffff_ffff_8000_0000, 1 << 63].map(Some));
}

#[test]
fn opcodes_know_their_names_and_mirrors() {
    for &op in Op::all() {
        assert_eq!(Op::from_name(op.name()), Some(op));
        assert!(op.swapped().is_none_or(|other| other.swapped() == Some(op)), "{op:?}");
        assert!(op.swapped().is_none() || op.info().srcs[0] == op.info().srcs[1], "{op:?}");
    }
    assert_eq!(Op::V_CMP_NLE_F32.swapped(), Some(Op::V_CMP_NGE_F32));
    assert_eq!(Op::V_SUB_CO_CI_U32.swapped(), Some(Op::V_SUBREV_CO_CI_U32));
    assert_eq!(Op::V_ADD_LSHL_U32.swapped(), Some(Op::V_ADD_LSHL_U32));
    assert_eq!(Op::V_LSHL_ADD_U32.swapped(), None);
}

#[test]
fn target_ids_and_elf_flags_agree() {
    for (id, flags) in [("gfx942", 0x54c), ("gfx942:sramecc+:xnack-", 0xe4c), ("gfx1100", 0x41)] {
        let target = Target::parse(id).unwrap();
        assert_eq!((target.to_string().as_str(), target.elf_flags()), (id, flags));
        assert_eq!(Target::from_elf_flags(flags), Ok(target));
    }
    assert_eq!(Target::parse("gfx1100:xnack+").unwrap_err().to_string(), "gfx1100 has no setting `xnack`");
    assert!(Target::parse("gfx600").is_err());
}

#[test]
fn occupancy_falls_in_steps() {
    let [cdna, rdna] = ["gfx942", "gfx1100"].map(|id| Target::parse(id).unwrap());
    assert_eq!([64, 65, 128, 129, 512].map(|vgprs| cdna.waves_for_vgprs(vgprs)), [8, 7, 4, 3, 1]);
    assert_eq!([96, 97, 121, 256].map(|vgprs| rdna.waves_for_vgprs(vgprs)), [16, 12, 10, 5]);
    assert_eq!([94, 95].map(|sgprs| cdna.waves_for_sgprs(sgprs)), [8, 7]);
    assert_eq!([0, 32 << 10, 33 << 10].map(|bytes| cdna.waves_for_lds(bytes, 256)), [8, 2, 1]);
    assert_eq!(rdna.waves_for_lds(32 << 10, 256), 8);
    for target in [cdna, rdna] {
        for waves in 1..=target.max_waves() {
            assert!(target.waves_for_vgprs(target.vgprs_for_waves(waves)) >= waves);
            assert!(target.waves_for_sgprs(target.sgprs_for_waves(waves)) >= waves);
        }
    }
}

#[test]
fn waits_survive_packing() {
    for target in PROCESSORS.iter().map(Target::new) {
        for counter in [Counter::Vm, Counter::Exp, Counter::Lgkm] {
            for waits in (0..target.counter_limit(counter)).map(|count| Waits::only(counter, count)) {
                assert_eq!(Waits::unpack(&target, waits.pack(&target)), waits);
            }
        }
    }
    let packed = |id| Waits::only(Counter::Lgkm, 0).pack(&Target::parse(id).unwrap());
    assert_eq!([packed("gfx942"), packed("gfx1100")], [0xc07f, 0xfc07]);
}
