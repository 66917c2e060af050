; case a lane swap of a value with itself takes two registers
; only: gfx950
; items: 64
; has: v_permlane32_swap_b32
; has: v_permlane16_swap_b32
; out: 1 33 49 33
%halves = call { i32, i32 } @llvm.amdgcn.permlane32.swap(i32 %id, i32 %id, i1 false, i1 false)
%low = extractvalue { i32, i32 } %halves, 0
%high = extractvalue { i32, i32 } %halves, 1
%rows = call { i32, i32 } @llvm.amdgcn.permlane16.swap(i32 %id, i32 %low, i1 false, i1 false)
%second = extractvalue { i32, i32 } %rows, 1
%r0 = call i32 @llvm.amdgcn.readlane(i32 %low, i32 33)
%r1 = call i32 @llvm.amdgcn.readlane(i32 %high, i32 1)
%r2 = call i32 @llvm.amdgcn.readlane(i32 %second, i32 33)
%r3 = call i32 @llvm.amdgcn.readlane(i32 %id, i32 33)
%o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
store i32 %r0, ptr addrspace(1) %o0
%o1 = getelementptr i32, ptr addrspace(1) %out, i32 1
store i32 %r1, ptr addrspace(1) %o1
%o2 = getelementptr i32, ptr addrspace(1) %out, i32 2
store i32 %r2, ptr addrspace(1) %o2
%o3 = getelementptr i32, ptr addrspace(1) %out, i32 3
store i32 %r3, ptr addrspace(1) %o3

; case a truth table takes its first source as the highest bit
; only: gfx950
; in: 0xf0 0xcc 0xaa
; has: bitop3:0xca
; out: 0xca
%i0 = getelementptr i32, ptr addrspace(1) %in, i32 0
%a = load i32, ptr addrspace(1) %i0
%i1 = getelementptr i32, ptr addrspace(1) %in, i32 1
%b = load i32, ptr addrspace(1) %i1
%i2 = getelementptr i32, ptr addrspace(1) %in, i32 2
%c = load i32, ptr addrspace(1) %i2
%r = call i32 @llvm.amdgcn.bitop3.i32(i32 %a, i32 %b, i32 %c, i32 202)
%o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
store i32 %r, ptr addrspace(1) %o0

; case the same byte is another number in each family's fp8
; only: gfx942 gfx950
; in: 0x4000
; out[gfx942]: 1.0
; out[gfx950]: 2.0
%i0 = getelementptr i32, ptr addrspace(1) %in, i32 0
%a = load i32, ptr addrspace(1) %i0
%r = call float @llvm.amdgcn.cvt.f32.fp8(i32 %a, i32 1)
%o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
store float %r, ptr addrspace(1) %o0

; case scaled conversions choose their parts
; only: gfx950
; in: 0x00c27000 4.0 -12.0
; out: 0xc4387000 0xc8004400 0x00c2d200 0x44000000
%i0 = getelementptr i32, ptr addrspace(1) %in, i32 0
%a = load i32, ptr addrspace(1) %i0
%i1 = getelementptr i32, ptr addrspace(1) %in, i32 1
%b = load float, ptr addrspace(1) %i1
%i2 = getelementptr i32, ptr addrspace(1) %in, i32 2
%c = load float, ptr addrspace(1) %i2
%old = bitcast i32 %a to <2 x i16>
%bytes = call <2 x i16> @llvm.amdgcn.cvt.scalef32.pk.fp8.f32(<2 x i16> %old, float %b, float %c, float %b, i1 true)
%halves = call <2 x half> @llvm.amdgcn.cvt.scalef32.pk.f16.fp4(i32 %a, float %b, i32 2)
%nibbles = call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32 %a, float %b, float %c, float 4.0, i32 1)
%single = call float @llvm.amdgcn.cvt.scalef32.f32.fp8(i32 %a, float %b, i32 1)
%o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
store <2 x i16> %bytes, ptr addrspace(1) %o0
%o1 = getelementptr i32, ptr addrspace(1) %out, i32 1
store <2 x half> %halves, ptr addrspace(1) %o1
%o2 = getelementptr i32, ptr addrspace(1) %out, i32 2
store i32 %nibbles, ptr addrspace(1) %o2
%o3 = getelementptr i32, ptr addrspace(1) %out, i32 3
store float %single, ptr addrspace(1) %o3

; case two floats round to bfloats at once
; only: gfx950
; in: 0x3f818000 0xc0008000
; has: v_cvt_pk_bf16_f32
; lacks: v_perm
; out: 0xc0003f82
%i0 = getelementptr i32, ptr addrspace(1) %in, i32 0
%a = load float, ptr addrspace(1) %i0
%i1 = getelementptr i32, ptr addrspace(1) %in, i32 1
%b = load float, ptr addrspace(1) %i1
%x = fptrunc float %a to bfloat
%y = fptrunc float %b to bfloat
%half = insertelement <2 x bfloat> poison, bfloat %x, i32 0
%r = insertelement <2 x bfloat> %half, bfloat %y, i32 1
%o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
store <2 x bfloat> %r, ptr addrspace(1) %o0

; case a scaled product mixes formats and picks a byte of each scale
; only: gfx950
; items: 64
; in: 0x38383838 0x44444444 0x7f807f7f 0x7f7f7e7f
; has: op_sel:[0,1,0] op_sel_hi:[1,0,0] blgp:4
; out: 257.0
%i0 = getelementptr i32, ptr addrspace(1) %in, i32 0
%a = load i32, ptr addrspace(1) %i0
%i1 = getelementptr i32, ptr addrspace(1) %in, i32 1
%b = load i32, ptr addrspace(1) %i1
%i2 = getelementptr i32, ptr addrspace(1) %in, i32 2
%c = load i32, ptr addrspace(1) %i2
%i3 = getelementptr i32, ptr addrspace(1) %in, i32 3
%d = load i32, ptr addrspace(1) %i3
%a0 = insertelement <8 x i32> poison, i32 %a, i32 0
%ones = shufflevector <8 x i32> %a0, <8 x i32> poison, <8 x i32> zeroinitializer
%b0 = insertelement <8 x i32> poison, i32 %b, i32 0
%twos = shufflevector <8 x i32> %b0, <8 x i32> poison, <8 x i32> zeroinitializer
%sums = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> %ones, <8 x i32> %twos, <4 x float> splat (float 1.0), i32 0, i32 4, i32 2, i32 %c, i32 1, i32 %d)
%r = extractelement <4 x float> %sums, i32 3
%o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
store float %r, ptr addrspace(1) %o0

; case a wait for marks leaves the latest batch under way
; only: gfx950
; in: 1 2 3 4 5 6 7 8
; has: global_load_lds_dwordx4
; has: global_load_lds_dwordx4
; has: s_waitcnt vmcnt(1)
; has: ds_read
; out: 4 8
@tiles = addrspace(3) global [32768 x i32] poison, align 16
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %more = getelementptr i32, ptr addrspace(1) %in, i32 4
  %far = getelementptr i32, ptr addrspace(3) @tiles, i32 30000
  call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %in, ptr addrspace(3) @tiles, i32 16, i32 0, i32 0)
  call void @llvm.amdgcn.asyncmark()
  call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %more, ptr addrspace(3) %far, i32 16, i32 0, i32 0)
  call void @llvm.amdgcn.asyncmark()
  call void @llvm.amdgcn.wait.asyncmark(i16 1)
  %p = getelementptr i32, ptr addrspace(3) @tiles, i32 3
  %x = load i32, ptr addrspace(3) %p
  call void @llvm.amdgcn.wait.asyncmark(i16 0)
  %q = getelementptr i32, ptr addrspace(3) %far, i32 3
  %y = load i32, ptr addrspace(3) %q
  %o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
  store i32 %x, ptr addrspace(1) %o0
  %o1 = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %y, ptr addrspace(1) %o1
  ret void
}

; case a transposing load gives a lane its column
; only: gfx950
; items: 64
; has: ds_read_b64_tr_b16
; out: 0x00510041 0x00710061
@tile = addrspace(3) global [256 x i16] poison, align 16
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %wide = zext i32 %id to i64
  %first = mul i64 %wide, u0x0004000400040004
  %numbers = add i64 %first, u0x0003000200010000
  %p = getelementptr i64, ptr addrspace(3) @tile, i32 %id
  store i64 %numbers, ptr addrspace(3) %p
  %column = call <4 x i16> @llvm.amdgcn.ds.read.tr16.b64.v4i16(ptr addrspace(3) %p)
  %bits = bitcast <4 x i16> %column to i64
  %r = call i64 @llvm.amdgcn.readlane.i64(i64 %bits, i32 17)
  store i64 %r, ptr addrspace(1) %out
  ret void
}

; case a lane swap needs its processor
; only: gfx942 gfx1151
; error: `llvm.amdgcn.permlane32.swap` is not supported on gfx
%halves = call { i32, i32 } @llvm.amdgcn.permlane32.swap(i32 %id, i32 %id, i1 false, i1 false)
%low = extractvalue { i32, i32 } %halves, 0
store i32 %low, ptr addrspace(1) %out

; case xf32 products are gone
; only: gfx950
; error: `llvm.amdgcn.mfma.f32.16x16x8.xf32` is not supported on gfx950
%r = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x8.xf32(<2 x float> zeroinitializer, <2 x float> zeroinitializer, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
store <4 x float> %r, ptr addrspace(1) %out

; case a load to an address past all LDS does nothing
; only: gfx942 gfx950
; in: 7
; out: 1
%nowhere = inttoptr i32 2147483647 to ptr addrspace(3)
call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %in, ptr addrspace(3) %nowhere, i32 4, i32 0, i32 0)
store i32 1, ptr addrspace(1) %out
