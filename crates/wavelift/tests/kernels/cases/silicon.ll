; Rules that a simulator would let pass, or that only the choice of instruction can keep.

; case a flat offset is folded only if the address stays in bounds
%flat = load ptr, ptr addrspace(1) %in
%far = getelementptr i8, ptr %flat, i64 40
%near = getelementptr inbounds i8, ptr %flat, i64 24
%a = load i32, ptr %far
%b = load i32, ptr %near
%sum = add i32 %a, %b
store i32 %sum, ptr addrspace(1) %out
; has: offset:24
; lacks: offset:40

; case a flat offset is never negative before RDNA 4
%flat = load ptr, ptr addrspace(1) %in
%before = getelementptr inbounds i8, ptr %flat, i64 -8
store i32 1, ptr %before
; lacks[gfx942 gfx1100 gfx90a gfx1030]: offset:-
; has[gfx1201]: offset:-8

; case a global offset is signed and has 13 bits, but 12 on RDNA 2
%mine = getelementptr i32, ptr addrspace(1) %in, i32 %id
%end = getelementptr i8, ptr addrspace(1) %mine, i64 8192
%p = getelementptr i8, ptr addrspace(1) %end, i64 -8188
%v = load i32, ptr addrspace(1) %p
%q = getelementptr i8, ptr addrspace(1) %out, i64 -4096
store volatile i32 %v, ptr addrspace(1) %q
; has[gfx942 gfx1100 gfx90a gfx1201]: offset:-4096
; lacks[gfx1030]: offset:-4096

; case a constant is not taken out of a scratch address that may wrap
%array = alloca [16 x i32], align 4, addrspace(5)
%mine = getelementptr i32, ptr addrspace(1) %in, i32 %id
%index = load i32, ptr addrspace(1) %mine
%below = getelementptr i32, ptr addrspace(5) %array, i32 %index
%slot = getelementptr i32, ptr addrspace(5) %below, i32 5
store volatile i32 77, ptr addrspace(5) %slot
%third = getelementptr i32, ptr addrspace(5) %array, i32 2
%v = load volatile i32, ptr addrspace(5) %third
store i32 %v, ptr addrspace(1) %out
; in: -3
; out: 77
; lacks: offset:20

; case a place that the kernel has written is not read by a scalar load
store i32 5, ptr addrspace(1) %out
%index = load i32, ptr addrspace(1) %in
%p = getelementptr i32, ptr addrspace(1) %out, i32 %index
%v = load i32, ptr addrspace(1) %p
%q = getelementptr i32, ptr addrspace(1) %out, i32 1
store i32 %v, ptr addrspace(1) %q
; in: 0
; out: 5 5
; has: global_load

; case a scalar load is aligned
%p = getelementptr i8, ptr addrspace(1) %in, i32 2
%v = load i32, ptr addrspace(1) %p, align 2
store i32 %v, ptr addrspace(1) %out
; in: 0x11112222 0x33334444
; out: 0x44441111

; case a scalar load has no negative offset
%base = load ptr addrspace(4), ptr addrspace(1) %in
%p = getelementptr i8, ptr addrspace(4) %base, i64 -16
%v = load i32, ptr addrspace(4) %p, align 4
store i32 %v, ptr addrspace(1) %out
; lacks: -0x10

; case a buffer's range check sees the whole vector offset
%resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 8, i32 822243328)
%mine = getelementptr i32, ptr addrspace(1) %in, i32 %id
%start = load i32, ptr addrspace(1) %mine
%wraps = add i32 %start, 8
%v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %resource, i32 %wraps, i32 0, i32 0)
store i32 %v, ptr addrspace(1) %out
; in: -4 9
; out: 9
; lacks: offset:8

; case a null flat pointer casts to all ones
%flat = load ptr, ptr addrspace(1) %in
%lds = addrspacecast ptr %flat to ptr addrspace(3)
store ptr addrspace(3) %lds, ptr addrspace(1) %out
%p = getelementptr i32, ptr addrspace(1) %in, i32 2
%private = load ptr addrspace(5), ptr addrspace(1) %p
%back = addrspacecast ptr addrspace(5) %private to ptr
%q = getelementptr i32, ptr addrspace(1) %out, i32 1
store ptr %back, ptr addrspace(1) %q, align 4
; in: 0 0 -1
; out: -1 0 0

; case loads into halves are avoided where ECC may clear the other half
%p = getelementptr i16, ptr addrspace(1) %in, i32 %id
%q = getelementptr i16, ptr addrspace(1) %p, i32 3
%low = load i16, ptr addrspace(1) %p
%high = load i16, ptr addrspace(1) %q
%one = insertelement <2 x i16> poison, i16 %low, i32 0
%both = insertelement <2 x i16> %one, i16 %high, i32 1
store <2 x i16> %both, ptr addrspace(1) %out
; in: 0x11112222 0x33334444
; out: 0x33332222
; lacks[gfx942 gfx90a]: d16
; has[gfx1100 gfx1030 gfx1201]: d16_hi

; case conversions from fp8 use SDWA even for the first byte
; only: gfx942
%bytes = load i32, ptr addrspace(1) %in
%v = call float @llvm.amdgcn.cvt.f32.fp8(i32 %bytes, i32 0)
store float %v, ptr addrspace(1) %out
; in: 0x40
; out: 1.0
; has: v_cvt_f32_fp8_sdwa

; case a signalling NaN is quieted before a maximum
%nan = load float, ptr addrspace(1) %in
%v = call float @llvm.maxnum.f32(float %nan, float 2.0)
store float %v, ptr addrspace(1) %out
; in: 0x7f800001
; out: 2.0

; case a product and a sum are fused only if both allow it
%x = load float, ptr addrspace(1) %in
%square = fmul float %x, %x
%v = fadd contract float %square, -1.0
store float %v, ptr addrspace(1) %out
; in: 0x3f800800
; out: 0x3a000000
; lacks: v_fma

; case a product and a sum that allow it are fused
%x = load float, ptr addrspace(1) %in
%square = fmul contract float %x, %x
%v = fadd contract float %square, -1.0
store float %v, ptr addrspace(1) %out
; in: 0x3f800800
; out: 0x3a000400

; case division is exact and keeps denormals
%pair = load <2 x float>, ptr addrspace(1) %in
%x = extractelement <2 x float> %pair, i32 0
%y = extractelement <2 x float> %pair, i32 1
%v = fdiv float %x, %y
store float %v, ptr addrspace(1) %out
; in: 0x00000300 3.0
; out: 0x00000100
; has: .amdhsa_float_denorm_mode_32 3

; case division is exact in a kernel that flushes denormals
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %x = load float, ptr addrspace(1) %in
  %v = fdiv float 10.0, %x
  store float %v, ptr addrspace(1) %out
  ret void
}
; in: 3.0
; out: 0x40555555
; has: .amdhsa_float_denorm_mode_32 0

; case a barrier is skipped when no lane is active
%is = icmp ugt i32 %id, 1000
br i1 %is, label %wait, label %done
wait:
call void @llvm.amdgcn.s.barrier()
br label %done
done:
store i32 1, ptr addrspace(1) %out
; out: 1
; has: s_cbranch_execz
; has: s_barrier

; case a fence for LDS alone does not wait for global memory
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  store i32 1, ptr addrspace(1) %out
  fence syncscope("workgroup") release, !mmra !0
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !0
  ret void
}
!0 = !{!"amdgpu-synchronize-as", !"local"}
; lacks: vscnt
; lacks: vmcnt
; lacks: storecnt
; lacks: loadcnt
; lacks: _inv

; case an acquire in a workgroup invalidates the cache of a pair of compute units
; only: gfx1100 gfx1030 gfx1201
fence syncscope("workgroup") acquire
; has[gfx1100 gfx1030]: buffer_gl0_inv
; has[gfx1201]: global_inv scope:SCOPE_SE
; has: .amdhsa_workgroup_processor_mode 1

; case on one compute unit it does not
; only: gfx1100 gfx1030 gfx1201
define amdgpu_kernel void @test() "target-features"="+cumode" {
  fence syncscope("workgroup") acquire
  ret void
}
; lacks: _inv
; has: .amdhsa_workgroup_processor_mode 0

; case a float atomic on memory that may be fine-grained
%old = atomicrmw fadd ptr addrspace(1) %out, float 1.5 syncscope("agent") monotonic
; items: 4
; out: 6.0
; has[gfx942 gfx1201]: global_atomic_add_f32
; has[gfx1100 gfx1030 gfx90a]: global_atomic_cmpswap

; case a 64-bit flat atomic that lands in scratch is not dropped
%slot = alloca i64, align 8, addrspace(5)
store volatile i64 40, ptr addrspace(5) %slot
%private = addrspacecast ptr addrspace(5) %slot to ptr
%global = addrspacecast ptr addrspace(1) %out to ptr
%which = load i32, ptr addrspace(1) %in
%is = icmp eq i32 %which, 0
%flat = select i1 %is, ptr %private, ptr %global
%old = atomicrmw add ptr %flat, i64 2 monotonic
%new = load volatile i64, ptr addrspace(5) %slot
store i64 %new, ptr addrspace(1) %out
; in: 0
; out: 42 0

; case a trap stops the queue even where the instruction does nothing
call void @llvm.trap()
; has: s_trap 2
; has[gfx1100]: s_sendmsg
; has[gfx1100]: s_sethalt

; case preloaded arguments are also loaded by a prologue for old firmware
; only: gfx942 gfx90a
define amdgpu_kernel void @test(ptr addrspace(1) inreg %out, ptr addrspace(1) inreg %in) {
  %v = load volatile i32, ptr addrspace(1) %in
  store i32 %v, ptr addrspace(1) %out
  ret void
}
; in: 12
; out: 12
; has[gfx942]: s_load_dwordx2 s[2:3]
; has[gfx90a]: s_load_dwordx2 s[6:7]
; has: s_branch
; has: .amdhsa_user_sgpr_kernarg_preload_length 4

; case wave64 on RDNA waits after a write of a mask
; only: gfx1151
; items: 64
; in: 40
; has: s_waitcnt_depctr 0xf1fc
; out: 63
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) "target-features"="+wavefrontsize64" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %bound = load i32, ptr addrspace(1) %in
  %is_high = icmp ugt i32 %id, %bound
  %kept = select i1 %is_high, i32 %id, i32 5
  %is_last = icmp eq i32 %kept, 63
  br i1 %is_last, label %last, label %done
last:
  store i32 %kept, ptr addrspace(1) %out
  br label %done
done:
  ret void
}

; case a kernel that reaches scratch with no variable has a private segment
%stray = load ptr addrspace(5), ptr addrspace(1) %in
store volatile i32 1, ptr addrspace(5) %stray
; has: .amdhsa_private_segment_fixed_size 4
; has[gfx942 gfx1100 gfx1201]: .amdhsa_enable_private_segment 1
; has[gfx90a gfx1030]: .amdhsa_user_sgpr_private_segment_buffer 1
; has[gfx90a gfx1030]: .amdhsa_system_sgpr_private_segment_wavefront_offset 1
; lacks: .amdhsa_user_sgpr_flat_scratch_init 1
