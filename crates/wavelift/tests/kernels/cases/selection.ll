; Operations whose instructions have unusual operands.

; case a sparse matrix product accumulates in its result
; only: gfx942
%pattern = load volatile i32, ptr addrspace(1) %in
%tile = call <4 x float> @llvm.amdgcn.smfmac.f32.16x16x32.f16(<4 x half> splat (half 1.0), <8 x half> splat (half 2.0), <4 x float> <float 1.0, float 2.0, float 3.0, float 4.0>, i32 %pattern, i32 0, i32 0)
store <4 x float> %tile, ptr addrspace(1) %out
; items: 64
; in: 0x44444444
; out: 33.0 34.0 35.0 36.0

; case a scalar buffer load at an offset that differs between lanes
%address = ptrtoint ptr addrspace(1) %in to i64
%base = bitcast i64 %address to <2 x i32>
%resource = shufflevector <2 x i32> %base, <2 x i32> <i32 8, i32 822243328>, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
%offset = shl i32 %id, 2
%v = call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> %resource, i32 %offset, i32 0)
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 3
; in: 5 6 7
; out: 5 6 0

; case a double less a literal
%x = load double, ptr addrspace(1) %in
%difference = fsub double %x, 10.0
%single = fptrunc double %difference to float
store float %single, ptr addrspace(1) %out
; in: 0 0x40000000
; out: -8.0

; case loads are combined across a volatile store to scratch
%cell = alloca i32, addrspace(5)
%first = load i32, ptr addrspace(1) %in
store volatile i32 %first, ptr addrspace(5) %cell
%next = getelementptr inbounds i32, ptr addrspace(1) %in, i32 1
%second = load i32, ptr addrspace(1) %next
%sum = add i32 %first, %second
store i32 %sum, ptr addrspace(1) %out
; in: 3 4
; out: 7
; lacks[gfx942]: s_load_dword s
; lacks[gfx1100]: _load_b32

; case a mixed-precision sum has its factor of one in a register
%mine = getelementptr float, ptr addrspace(1) %in, i32 %id
%x = load float, ptr addrspace(1) %mine
%sum = fadd float %x, 2.0
%half = fptrunc float %sum to half
store half %half, ptr addrspace(1) %out
; in: 1.0
; out: 0x4200
; has: v_fma_mixlo_f16
; lacks: , 1.0,

; case a complement rides on the bitwise operation that uses it
%p = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %id
%pair = load <2 x i32>, ptr addrspace(1) %p
%a = extractelement <2 x i32> %pair, i32 0
%b = extractelement <2 x i32> %pair, i32 1
%not_a = xor i32 %a, -1
%not_b = xor i32 %b, -1
%and = and i32 %not_a, %b
%or = or i32 %a, %not_b
%o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
store i32 %and, ptr addrspace(1) %o0
%o1 = getelementptr i32, ptr addrspace(1) %out, i32 1
store i32 %or, ptr addrspace(1) %o1
; in: 0xff00ff00 0x0ff00ff0
; out: 0x00f000f0 0xff0fff0f
; has: v_bfi_b32
; lacks: v_xor_b32

; case a 24-bit product cuts its own factors, and nine times is a shift and a sum
%p = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %id
%pair = load <2 x i32>, ptr addrspace(1) %p
%a = extractelement <2 x i32> %pair, i32 0
%b = extractelement <2 x i32> %pair, i32 1
%raised = shl i32 %a, 8
%short = ashr i32 %raised, 8
%small = and i32 %b, 255
%product = mul i32 %short, %small
%nine = mul i32 %a, 9
%o0 = getelementptr i32, ptr addrspace(1) %out, i32 0
store i32 %product, ptr addrspace(1) %o0
%o1 = getelementptr i32, ptr addrspace(1) %out, i32 1
store i32 %nine, ptr addrspace(1) %o1
; in: 0x12fffffe 0x103
; out: 0xfffffffa 0xaaffffee
; lacks: v_bfe_i32
; lacks: v_mul_lo_u32

; case uniform pairs of shorts stay on the scalar unit
%x = load <2 x i16>, ptr addrspace(1) %in
%sum = add <2 x i16> %x, <i16 3, i16 5>
%square = mul <2 x i16> %sum, %x
store <2 x i16> %square, ptr addrspace(1) %out
; in: 0x0002ffff
; out: 0x000efffe
; lacks: v_pk_

; case choices between scalars and zero share one spread mask
%c = icmp eq i32 %id, 1
%both = load <2 x i32>, ptr addrspace(1) %in
%chosen = select i1 %c, <2 x i32> zeroinitializer, <2 x i32> %both
%o = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %id
store <2 x i32> %chosen, ptr addrspace(1) %o
; items: 2
; in: 7 9
; out: 7 9 0 0
; has[gfx942]: v_and_b32

; case a byte that is loaded or zero needs no mask after the join
%c = icmp ult i32 %id, 2
br i1 %c, label %load, label %join
load:
%p = getelementptr i8, ptr addrspace(1) %in, i32 %id
%loaded = load i8, ptr addrspace(1) %p
br label %join
join:
%byte = phi i8 [ %loaded, %load ], [ 200, %entry ]
%wide = zext i8 %byte to i32
%o = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %wide, ptr addrspace(1) %o
; items: 3
; in: 0x1234f680
; out: 0x80 0xf6 200
; lacks: 0xff,

; case scheduling groups interleave loads and arithmetic
; only: gfx942 gfx1100
; in: 2.0 0 3.0 0 4.0
; out: 4.0 0 9.0 0 16.0
; has: global_load
; has: mul_f32
; has: global_load
; has: mul_f32
; has: global_load
; has: mul_f32
  %own = getelementptr float, ptr addrspace(1) %in, i32 %id
  %second = getelementptr float, ptr addrspace(1) %own, i32 2
  %third = getelementptr float, ptr addrspace(1) %own, i32 4
  %a = load float, ptr addrspace(1) %own
  %b = load float, ptr addrspace(1) %second
  %c = load float, ptr addrspace(1) %third
  %aa = fmul float %a, %a
  %bb = fmul float %b, %b
  %cc = fmul float %c, %c
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 2, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 2, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 1, i32 0)
  call void @llvm.amdgcn.sched.group.barrier(i32 2, i32 1, i32 0)
  %0 = insertelement <5 x float> zeroinitializer, float %aa, i32 0
  %1 = insertelement <5 x float> %0, float %bb, i32 2
  %2 = insertelement <5 x float> %1, float %cc, i32 4
  store <5 x float> %2, ptr addrspace(1) %out, align 4
