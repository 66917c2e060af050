; Forms that older versions of LLVM write.

; case exec-through-read-register
; only: gfx942
; items: 35
; out: 0xffffffff 7
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %low = call i32 @llvm.read_register.i32(metadata !0)
  %high = call i32 @llvm.read_register.i32(metadata !{!"exec_hi"})
  %second = getelementptr i32, ptr addrspace(1) %out, i64 1
  store i32 %low, ptr addrspace(1) %out
  store i32 %high, ptr addrspace(1) %second
  ret void
}
!0 = !{!"exec_lo"}

; case other-registers-are-refused
; error: only for `exec`
%m0 = call i32 @llvm.read_register.i32(metadata !{!"m0"})

; case bfloat-pair-as-integers
; in: 0x40003f80
; out: 0x40003f80 0x40404000
%old = call <2 x i16> @llvm.amdgcn.global.atomic.fadd.v2bf16.p1(ptr addrspace(1) %in, <2 x i16> splat (i16 16256))
%new = load atomic i32, ptr addrspace(1) %in monotonic, align 4
%second = getelementptr i32, ptr addrspace(1) %out, i64 1
store <2 x i16> %old, ptr addrspace(1) %out
store i32 %new, ptr addrspace(1) %second

; case float-mode
; out[gfx942 gfx1100 gfx90a gfx1030]: 0x3f0
; out[gfx1201]: 0xf0
%mode = call i32 @llvm.get.fpmode.i32()
store i32 %mode, ptr addrspace(1) %out
