; That each ordering, scope and flag of the IR reaches the memory model, whose own table is compared with LLVM's.

; case a failed exchange's ordering counts too
%pair = cmpxchg ptr addrspace(1) %out, i32 0, i32 7 syncscope("agent") release acquire
; out: 7
; has[gfx942]: buffer_wbl2 sc1
; has: global_atomic_cmpswap
; has[gfx942]: buffer_inv sc1
; has[gfx1100 gfx1030]: buffer_gl1_inv
; has[gfx90a]: buffer_wbinvl1_vol
; has[gfx1201]: global_inv scope:SCOPE_DEV

; case a monotonic exchange neither writes back nor invalidates
%pair = cmpxchg ptr addrspace(1) %out, i32 0, i32 7 syncscope("agent") monotonic monotonic
; out: 7
; lacks: _wb
; lacks: _inv
; lacks: buffer_

; case each scope has its cache bits
; only: gfx942
store atomic i32 1, ptr addrspace(1) %out syncscope("wavefront") monotonic, align 4
store atomic i32 2, ptr addrspace(1) %out syncscope("workgroup") monotonic, align 4
store atomic i32 3, ptr addrspace(1) %out syncscope("agent") monotonic, align 4
store atomic i32 4, ptr addrspace(1) %out monotonic, align 4
; out: 4
; has: ] sc0
; has: ] sc1
; has: ] sc0 sc1

; case an acquire that orders one address space leaves the caches of another alone
@flag = addrspace(3) global i32 poison
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %v = load atomic i32, ptr addrspace(3) @flag syncscope("workgroup-one-as") acquire, align 4
  store i32 %v, ptr addrspace(1) %out
  ret void
}
; lacks: _inv

; case volatile and non-temporal accesses
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %v = load volatile i32, ptr addrspace(1) %in
  store i32 %v, ptr addrspace(1) %out, !nontemporal !0
  ret void
}
!0 = !{i32 1}
; in: 3
; out: 3
; has[gfx942]: sc0 sc1
; has[gfx1100 gfx1030]: glc dlc
; has[gfx90a]: glc
; has[gfx1201]: scope:SCOPE_SYS
; has[gfx1201]: s_wait_loadcnt 0
; has[gfx1201]: th:TH_STORE_NT
; has[gfx942 gfx1100 gfx90a gfx1030]: vmcnt(0)
; has[gfx90a gfx1030]: glc slc
; has[gfx942]: ] nt
; has[gfx1100]: glc slc dlc

; case each scope has its name on RDNA 4, and a store to the system waits for all before it
; only: gfx1201
store atomic i32 2, ptr addrspace(1) %out syncscope("workgroup") monotonic, align 4
store atomic i32 3, ptr addrspace(1) %out syncscope("agent") monotonic, align 4
store volatile i32 4, ptr addrspace(1) %out
; out: 4
; has: scope:SCOPE_SE
; has: scope:SCOPE_DEV
; has: s_wait_storecnt 0
; has: scope:SCOPE_SYS
