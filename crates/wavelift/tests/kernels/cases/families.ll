; What sets RDNA 4, RDNA 2 and CDNA 2 apart.

; case uniform floats stay on the scalar unit
; only: gfx1201 gfx1150 gfx1100
; in: 2.5 -3.0 7
; out: -0.5 -3.0 -7 1 0xc1003e00
; has[gfx1201 gfx1150]: s_cvt_f32_i32
; lacks[gfx1201 gfx1150]: v_add_f32
; lacks[gfx1201 gfx1150]: v_cmp
%pair = load <2 x float>, ptr addrspace(1) %in
%x = extractelement <2 x float> %pair, i32 0
%y = extractelement <2 x float> %pair, i32 1
%p = getelementptr i32, ptr addrspace(1) %in, i32 2
%n = load i32, ptr addrspace(1) %p
%seven = sitofp i32 %n to float
%product = fmul float %x, %y
%sum = fadd float %product, %seven
%least = call float @llvm.minnum.f32(float %sum, float %y)
%cut = fptosi float %product to i32
%is = fcmp ult float %y, %x
%flag = zext i1 %is to i32
%narrow = fptrunc float %x to half
%less = fsub half %narrow, 1.0
%minus = fneg half %narrow
store float %sum, ptr addrspace(1) %out
%o1 = getelementptr i32, ptr addrspace(1) %out, i32 1
store float %least, ptr addrspace(1) %o1
%o2 = getelementptr i32, ptr addrspace(1) %out, i32 2
store i32 %cut, ptr addrspace(1) %o2
%o3 = getelementptr i32, ptr addrspace(1) %out, i32 3
store i32 %flag, ptr addrspace(1) %o3
%o4 = getelementptr i16, ptr addrspace(1) %out, i32 8
store half %less, ptr addrspace(1) %o4
%o5 = getelementptr i16, ptr addrspace(1) %out, i32 9
store half %minus, ptr addrspace(1) %o5

; case narrow uniform loads keep their signs
; in: 0x8001f200
; out: -14 0x8001
; has[gfx1201]: s_load_u16
; lacks[gfx1201]: global_load
%p = getelementptr i8, ptr addrspace(1) %in, i32 1
%q = getelementptr i8, ptr addrspace(1) %in, i32 2
%byte = load i8, ptr addrspace(1) %p
%short = load i16, ptr addrspace(1) %q
%a = sext i8 %byte to i32
%b = zext i16 %short to i32
store i32 %a, ptr addrspace(1) %out
%o1 = getelementptr i32, ptr addrspace(1) %out, i32 1
store i32 %b, ptr addrspace(1) %o1

; case uniform 64-bit sums and products, with constants that do not fit a literal
; in: 0xffffffff 1 3 2
; out: 0x7ffffffd 4
; has[gfx1201]: s_mul_u64
%a = load i64, ptr addrspace(1) %in
%p = getelementptr i64, ptr addrspace(1) %in, i32 1
%b = load i64, ptr addrspace(1) %p
%product = mul i64 %a, %b
%sum = add i64 %product, 2147483648
store i64 %sum, ptr addrspace(1) %out

; case the halves of a barrier may stand apart, and a wave knows its number
; only: gfx1201
; items: 64
; out: 11 10
; has: s_barrier_signal -1
; has: s_barrier_wait
@slots = addrspace(3) global [2 x i32] poison
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %wave = call i32 @llvm.amdgcn.wave.id()
  %mine = getelementptr i32, ptr addrspace(3) @slots, i32 %wave
  %value = add i32 %wave, 10
  store i32 %value, ptr addrspace(3) %mine
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier.signal(i32 -1)
  %other = xor i32 %wave, 1
  %theirs = getelementptr i32, ptr addrspace(3) @slots, i32 %other
  call void @llvm.amdgcn.s.barrier.wait(i16 -1)
  fence syncscope("workgroup") acquire
  %seen = load i32, ptr addrspace(3) %theirs
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %wave
  store i32 %seen, ptr addrspace(1) %place
  ret void
}

; case a split barrier needs its processor
; only: gfx1100 gfx90a gfx1030
; error: `llvm.amdgcn.s.barrier.signal` is not supported on gfx
call void @llvm.amdgcn.s.barrier.signal(i32 -1)

; case a named barrier is refused
; only: gfx1201
; error: `llvm.amdgcn.s.barrier.signal` is not supported on gfx1201
call void @llvm.amdgcn.s.barrier.signal(i32 3)

; case RDNA 3's matrix layout does not pass for RDNA 4's
; only: gfx1201 gfx1030 gfx90a
; error: `llvm.amdgcn.wmma.f32.16x16x16.f16` is not supported on gfx
%tile = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> zeroinitializer, <16 x half> zeroinitializer, <8 x float> zeroinitializer)
store <8 x float> %tile, ptr addrspace(1) %out

; case the generic CDNA target has nothing on which its members differ
; only: gfx9-4-generic gfx90a
; error: `llvm.amdgcn.cvt.f32.fp8` is not supported on gfx9
%v = call float @llvm.amdgcn.cvt.f32.fp8(i32 %id, i32 0)
store float %v, ptr addrspace(1) %out

; case a transposing load from global memory gives a lane its column
; only: gfx1201
; items: 32
; in: 0x03020100 0x07060504 0x13121110 0x17161514 0x23222120 0x27262524 0x33323130 0x37363534
; out: 0x32221202 0x32221202
; has: global_load_tr_b64
%row = and i32 %id, 3
%p = getelementptr i64, ptr addrspace(1) %in, i32 %row
%column = call <2 x i32> @llvm.amdgcn.global.load.tr.b64.v2i32(ptr addrspace(1) %p)
%third = call <2 x i32> @llvm.amdgcn.readlane.v2i32(<2 x i32> %column, i32 2)
store <2 x i32> %third, ptr addrspace(1) %out

; case subtractions that stop at zero
; in: 10 10
; out: 3 0
%a = atomicrmw usub_cond ptr addrspace(1) %in, i32 7 syncscope("agent") monotonic
%b = atomicrmw usub_cond ptr addrspace(1) %in, i32 7 syncscope("agent") monotonic
%p = getelementptr i32, ptr addrspace(1) %in, i32 1
%c = atomicrmw usub_sat ptr addrspace(1) %p, i32 7 syncscope("agent") monotonic
%d = atomicrmw usub_sat ptr addrspace(1) %p, i32 7 syncscope("agent") monotonic
%both = load volatile <2 x i32>, ptr addrspace(1) %in
store <2 x i32> %both, ptr addrspace(1) %out

; case a load straight to LDS
; only: gfx90a gfx942 gfx1030
; items: 2
; in: 5 6
; out: 5 6
@slots = addrspace(3) global [64 x i32] poison
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %in, i32 %id
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @slots, i32 4, i32 0, i32 0)
  %both = load <2 x i32>, ptr addrspace(3) @slots, align 4
  store <2 x i32> %both, ptr addrspace(1) %out
  ret void
}

; case a 64-bit shift does not take its amount from the last VGPR
; only: gfx90a
; in: 0x80000001 0
; out: 0x10 8
; has: v_swap_b32
; has: v_lshlrev_b64
; has: v_swap_b32
%x = load i64, ptr addrspace(1) %in
%shifted = call i64 asm "v_lshlrev_b64 $0, $1, $2", "=v,{v7},v"(i32 4, i64 %x)
store i64 %shifted, ptr addrspace(1) %out

; case a scalar write of an SGPR that the vector unit has read is waited for
; only: gfx1201
; out: 14
; has: s_add_co_i32 s20
; has: s_wait_alu
; has: v_add_nc_u32
%v = call i32 asm "s_mov_b32 s20, 3\0Av_mov_b32 $0, s20\0As_add_co_i32 s20, s20, 8\0Av_add_nc_u32 $0, s20, $0", "=v,~{s20}"()
store i32 %v, ptr addrspace(1) %out

; case a typed buffer access has its own format
; has: tbuffer_load_format_xy
; has: format:22
; has: tbuffer_store_format_x
; has: format:20 idxen
%resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 8, i32 0)
%pair = call <2 x float> @llvm.amdgcn.raw.ptr.tbuffer.load.v2f32(ptr addrspace(8) %resource, i32 %id, i32 0, i32 22, i32 0)
%second = extractelement <2 x float> %pair, i32 1
call void @llvm.amdgcn.struct.ptr.tbuffer.store.f32(float %second, ptr addrspace(8) %resource, i32 %id, i32 8, i32 0, i32 20, i32 1)

; case a loop too long for a branch
; in: 3
; out: 3
; has: s_setpc_b64
%rounds = load i32, ptr addrspace(1) %in
br label %loop
loop:
%round = phi i32 [0, %entry], [%next, %loop]
call void asm sideeffect ".fill 32800, 4, 0xbf800000", ""()
%next = add i32 %round, 1
%more = icmp ult i32 %next, %rounds
br i1 %more, label %loop, label %done
done:
store i32 %next, ptr addrspace(1) %out
