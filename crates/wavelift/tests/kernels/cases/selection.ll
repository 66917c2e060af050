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
%x = load float, ptr addrspace(1) %in
%sum = fadd float %x, 2.0
%half = fptrunc float %sum to half
store half %half, ptr addrspace(1) %out
; in: 1.0
; out: 0x4200
; has: v_fma_mixlo_f16
; lacks: , 1.0,
