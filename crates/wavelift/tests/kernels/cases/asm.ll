; Inline assembly.

; case operands in both files and numbers in the text
%u = load i32, ptr addrspace(1) %in
%v = call i32 asm "V_MAD_U32_U24 $0, $1, $2, ${3:n} ; $$", "=v,v,s,I"(i32 %id, i32 %u, i32 -7)
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 3
; in: 10
; out: 7 17 27

; case several outputs, early and tied
%r = call {i32, i32, i32, i64} asm "s_mov_b32 $0, 5\0Av_add_u32 $1, $0, $1\0Av_add_u32 $2, $2, $4\0As_mov_b64 $3, -2", "=&s,=v,=&v,=s,v,1,2"(i32 %id, i32 %id, i32 100)
%a = extractvalue {i32, i32, i32, i64} %r, 0
%b = extractvalue {i32, i32, i32, i64} %r, 1
%c = extractvalue {i32, i32, i32, i64} %r, 2
%d = extractvalue {i32, i32, i32, i64} %r, 3
%e = trunc i64 %d to i32
%ad = add i32 %a, %e
%f = call i32 asm "s_lshl_b32 $0, $1, 12", "=s,s"(i32 %ad)
%bc = mul i32 %b, %c
%v = add i32 %bc, %f
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 2
; out: 12788 12894

; case live values survive clobbers
%u = load i32, ptr addrspace(1) %in
%mask = icmp eq i32 %id, 1
call void asm sideeffect "v_mov_b32 v0, 9\0Av_mov_b32 v1, 9\0As_mov_b64 s[0:1], 0\0As_mov_b64 s[2:3], 0\0As_mov_b32 s4, 0\0As_mov_b32 vcc_lo, 0", "~{v[0:1]},~{s[0:3]},~{s4},~{vcc},~{scc},~{m0}"()
%v = select i1 %mask, i32 %u, i32 %id
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 3
; in: 42
; out: 0 42 2

; case named registers, and those that only the text names, count towards the totals
%v = call i32 asm "v_mov_b32 v70, m0\0Av_add_u32 v33, v70, v40\0As_mov_b32 s101, 0", "={v33},{m0},{v40}"(i32 6, i32 %id)
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 2
; out: 6 7
; has: .amdhsa_next_free_vgpr 71
; has: .amdhsa_next_free_sgpr 102

; case a scalar output keeps its last value in each lane that leaves a loop
br label %loop
loop:
%count = phi i32 [ 0, %entry ], [ %next, %loop ]
%r = call {i32, i32} asm "s_add_u32 $0, $2, 1\0Av_mov_b32 $1, $3", "=&s,=v,s,v,~{scc}"(i32 %count, i32 %id)
%next = extractvalue {i32, i32} %r, 0
%more = icmp ule i32 %next, %id
br i1 %more, label %loop, label %done
done:
%last = extractvalue {i32, i32} %r, 0
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %last, ptr addrspace(1) %p
; items: 3
; out: 1 2 3

; case labels and branches, twice in one kernel
%a = call i32 asm "v_mov_b32 $0, 0\0Aagain${:uid}: v_add_u32 $0, 3, $0\0Av_cmp_gt_u32 $0, $1\0As_cbranch_vccz again${:uid}", "=&v,v,~{vcc}"(i32 10)
%b = call i32 asm "s_cmp_eq_u32 $0, 0\0As_cbranch_scc0 1f\0As_mov_b32 $0, 99\0A1:", "=s,0,~{scc}"(i32 4)
%v = add i32 %a, %b
store i32 %v, ptr addrspace(1) %out
; out: 16

; case a load is awaited inside the text and after it
%r = call {i32, i32} asm "global_load_dword $0, $2, off\0Av_add_u32 $0, 1, $0\0Aglobal_load_dword $1, $2, off offset:4", "=&v,=&v,v,~{memory}"(ptr addrspace(1) %in)
%a = extractvalue {i32, i32} %r, 0
%b = extractvalue {i32, i32} %r, 1
%v = mul i32 %a, %b
store i32 %v, ptr addrspace(1) %out
; in: 4 7
; out: 35

; case wait states hold inside the text and into it
; only: gfx942
%x = xor i32 %id, 1
%v = call i32 asm "v_mov_b32 $0, $1 quad_perm:[1,0,3,2]\0Av_mov_b32 $0, $0 quad_perm:[1,0,3,2]", "=&v,v"(i32 %x)
store i32 %v, ptr addrspace(1) %out
; has: v_xor_b32
; has: s_nop
; has: v_mov_b32_dpp
; has: s_nop 1
; has: v_mov_b32_dpp

; case its instructions stay as they are written
call void asm sideeffect "s_mov_b32 s20, 0x1234\0Av_mov_b32_e64 v1, 0\0Av_mov_b32 v2, 1\0Av_mov_b32 v3, 1", "~{s20},~{v[1:3]}"()
; has: s_mov_b32 s20, 0x1234
; has: v_mov_b32_e64 v1, 0
; lacks: v_dual

; case accumulator operands are real only where the text needs them
; only: gfx942
%a = call i32 asm "v_accvgpr_write_b32 $0, $1", "=a,v"(i32 %id)
%b = call i32 asm "v_accvgpr_read_b32 $0, $1", "=v,a"(i32 %a)
%m = call <4 x float> asm "v_mfma_f32_4x4x1f32 $0, $1, $1, $0", "=a,v,0"(float 2.0, <4 x float> splat (float 1.0))
%f = extractelement <4 x float> %m, i32 2
%i = fptoui float %f to i32
%v = add i32 %i, %b
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 64
; out: 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36
; out: 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68
; has: v_accvgpr_write_b32 a0
; has: v_mfma_f32_4x4x1_16b_f32 v[

; case an unknown mnemonic
; error: unknown instruction `v_plus`
%v = call i32 asm "v_plus $0, $1", "=v,v"(i32 %id)
store i32 %v, ptr addrspace(1) %out

; case an unknown constraint
; error: the constraint `q` is not supported
%v = call i32 asm "v_mov_b32 $0, $1", "=q,v"(i32 %id)

; case an operand number past the last
; error: there is no operand `$2`
%v = call i32 asm "v_mov_b32 $0, $2", "=v,v"(i32 %id)

; case too few constraints
; error: 1 outputs and 0 inputs
%v = call i32 asm "v_mov_b32 $0, 0", "=v"(i32 %id)

; case a constant that its letter does not admit
; error: not a constant that its constraint admits
call void asm sideeffect "s_nop $0", "I"(i32 65)

; case a branch out of the text
; error: a branch leads to no instruction of the same text
call void asm sideeffect "s_branch 7", ""()

; case a call
; error: is not supported
call void asm sideeffect "s_swappc_b64 s[30:31], s[4:5]", ""()

; case an integer of four dwords
%wide = zext i32 %id to i128
%high = shl i128 %wide, 96
%same = call i128 asm "", "=v,0"(i128 %high)
%low = lshr i128 %same, 95
%v = trunc i128 %low to i32
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 3
; out: 0 2 4
