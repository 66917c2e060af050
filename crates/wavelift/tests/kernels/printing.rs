//! `printf`, from the call to the simulator's output.

use wavelift_sim::{Error, Launch, Printed};

use crate::{PROCESSORS, options};

fn run(source: &str, processor: &str, groups: u32) -> Result<Printed, Error> {
    let code = wavelift::compile(source.as_bytes(), &options(processor)).unwrap().bytes;
    let (buffers, arguments) = Default::default();
    let launch = Launch {
        kernel: "test".into(),
        groups: [groups, 1, 1],
        group_size: [2, 1, 1],
        dynamic_lds: 0,
        buffers,
        arguments,
    };
    wavelift_sim::run(&code, &launch, &wavelift_sim::Options::default()).map(|outcome| outcome.printed)
}

#[test]
fn opencl_prints_through_the_buffer() {
    let source = r#"
        @format = private addrspace(4) constant [28 x i8] c"%d: %s %% %.1f %v3hhd %hhu\0A\00"
        @word = private addrspace(4) constant [7 x i8] c"a word\00"
        declare i32 @printf(ptr addrspace(4), ...)
        define amdgpu_kernel void @test() {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %status = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %id,
            ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @word, i64 2), double 2.5,
            <3 x i8> <i8 1, i8 -2, i8 3>, i8 -1)
          ret void
        }"#;
    for processor in PROCESSORS {
        let expected = "0: word % 2.5 1,-2,3 255\n1: word % 2.5 1,-2,3 255\n".repeat(2);
        assert_eq!(run(source, processor, 2).unwrap().stdout, expected);
    }
}

/// Sends a message in one packet, as a wave may that knows itself to be alone, and then traps.
#[test]
fn a_host_call_prints_before_a_trap() {
    let source = r#"
        define amdgpu_kernel void @test() {
        entry:
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          %slot = getelementptr i8, ptr addrspace(4) %hidden, i64 80
          %buffer = load ptr addrspace(1), ptr addrspace(4) %slot
          %header = load ptr addrspace(1), ptr addrspace(1) %buffer
          %second = getelementptr i8, ptr addrspace(1) %buffer, i64 8
          %payload = load ptr addrspace(1), ptr addrspace(1) %second
          ; Lane 0, the printf service, waiting.
          store <6 x i32> <i32 0, i32 0, i32 1, i32 0, i32 2, i32 1>, ptr addrspace(1) %header, align 8
          ; Begins and ends, with three words: standard error, "%d!", 7.
          store <4 x i64> <i64 99, i64 1, i64 u0x216425, i64 7>, ptr addrspace(1) %payload, align 8
          %ready = getelementptr i8, ptr addrspace(1) %buffer, i64 32
          %old = atomicrmw xchg ptr addrspace(1) %ready, i64 1 release
          %flag = getelementptr i8, ptr addrspace(1) %header, i64 20
          br label %wait
        wait:
          %waiting = load atomic i32, ptr addrspace(1) %flag acquire, align 4
          %is_done = icmp eq i32 %waiting, 0
          br i1 %is_done, label %done, label %wait
        done:
          call void @llvm.trap()
          unreachable
        }"#;
    for processor in PROCESSORS {
        let Err(Error::Fault(fault)) = run(source, processor, 1) else { panic!("it does not trap") };
        assert_eq!((fault.cause, &fault.printed.stderr[..]), (wavelift_sim::Cause::Trap, "7!"));
    }
}
