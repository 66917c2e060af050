	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 5
	.text
	.globl	sum
	.p2align 8
	.type	sum,@function
sum:	/* Adds up the table. */
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, table@rel32@lo+4
	s_addc_u32 s5, s5, table@rel32@hi+12
	s_mov_b32 s6, count		; defined at the end
1:	s_sub_u32 s6, s6, 1
	s_cbranch_scc0 1b
	s_branch .Ldone
	v_mov_b32 v9, 0
.Ldone:
	s_endpgm
	.size	sum, .-sum

	.section .rodata,"a",@progbits
	.p2align 6
	.amdhsa_kernel sum
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_next_free_vgpr max(totalnumvgprs(sum.agprs, .amdgcn.next_free_vgpr), 1)
		.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
		.amdhsa_accum_offset 12
	.end_amdhsa_kernel
	.set sum.agprs, 8
	.type	table,@object
table:	.short 1, -2
	.asciz "a\n\101\x42"
	.size	table, .-table
count = (.-table) / 3

	.data
	.type	pointer,@object
pointer: .quad table+2

	.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: sum
    .symbol: sum.kd
    .args:
      - {.name: 'n', .offset: 0, .size: 8, .value_kind: global_buffer}
    .kernarg_segment_size: 8	; one pointer
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 13
    .vgpr_count: 20
    .max_flat_workgroup_size: 256
...
	.end_amdgpu_metadata
