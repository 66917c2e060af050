//! The decoder undoes the encoder, and survives any bytes.

mod common;

use wavelift_isa::{Bundle, DecodeError, decode, encoded_size, verify};

#[test]
fn every_form_of_every_opcode_decodes_to_itself() {
    for target in common::targets() {
        for bundle in common::samples(&target, 3) {
            let bytes = common::bytes(&target, &bundle);
            assert_eq!(decode(&target, &bytes), Ok((bundle, bytes.len())), "{}", bundle.display(&target));
            assert_eq!(decode(&target, &bytes[..bytes.len() - 1]), Err(DecodeError::Truncated));
            if let Bundle::One(inst) = bundle {
                assert_eq!(encoded_size(&target, &inst), bytes.len());
            }
        }
    }
}

#[test]
fn random_bytes_are_refused_or_keep_their_meaning() {
    let mut rng = fastrand::Rng::with_seed(2);
    for target in common::targets() {
        for _ in 0..100_000 {
            let Ok((bundle, _)) = decode(&target, &rng.u128(..).to_le_bytes()) else { continue };
            let text = bundle.display(&target).to_string();
            if matches!(&bundle, Bundle::One(inst) if verify(&target, inst).is_ok()) {
                assert_eq!(decode(&target, &common::bytes(&target, &bundle)).unwrap().0, bundle, "{text}");
            }
        }
    }
}
