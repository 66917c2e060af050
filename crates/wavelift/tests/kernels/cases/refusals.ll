; Input that is valid but cannot be compiled.

; case an intrinsic that the processor lacks
; only: gfx1100
; error: `llvm.amdgcn.mfma.f32.16x16x4f32` is not supported on gfx1100
%tile = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float 1.0, float 1.0, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
store <4 x float> %tile, ptr addrspace(1) %out

; case a DPP pattern that the processor lacks
; only: gfx1100
; error: `llvm.amdgcn.update.dpp` is not supported on gfx1100
%v = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %id, i32 322, i32 15, i32 15, i1 true)
store i32 %v, ptr addrspace(1) %out

; case too much LDS
; error: with `tile` the kernel needs 262144 bytes of LDS
@tile = addrspace(3) global [65536 x i32] poison
define amdgpu_kernel void @test() {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}

; case a variable that is not defined
@missing = external addrspace(1) global i32
define amdgpu_kernel void @test() {
; error: `@missing` is not defined, but `@test` uses it
  store i32 1, ptr addrspace(1) @missing
  ret void
}
