; What the optimiser does that only a whole wave shows.

; case one lane adds for all that are active, and each gets its own place
%odd = trunc i32 %id to i1
br i1 %odd, label %count, label %done
count:
%old = atomicrmw add ptr addrspace(1) %out, i32 5 syncscope("agent") monotonic
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %old, ptr addrspace(1) %p
br label %done
done:
; items: 6
; out: 15 0 0 5 0 10
; has: v_mbcnt_lo

; case the lanes of both halves of a wave are counted
%a = atomicrmw sub ptr addrspace(1) %out, i64 3 syncscope("agent") monotonic
%p = getelementptr i32, ptr addrspace(1) %out, i32 2
%b = atomicrmw xor ptr addrspace(1) %p, i32 6 syncscope("agent") monotonic
; items: 71
; out: -213 -1 6

; case only the first lane sees the bits before they are set
%old = atomicrmw or ptr addrspace(1) %out, i32 12 syncscope("agent") monotonic
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
%q = getelementptr i32, ptr addrspace(1) %p, i32 1
store i32 %old, ptr addrspace(1) %q
; items: 3
; out: 12 0 12 12

; case a counter that lanes left a loop with is not one operand for all
br label %loop
loop:
%count = phi i32 [ 0, %entry ], [ %next, %loop ]
%next = add i32 %count, 1
%more = icmp ule i32 %next, %id
br i1 %more, label %loop, label %done
done:
%old = atomicrmw add ptr addrspace(1) %out, i32 %next syncscope("agent") monotonic
; items: 4
; out: 10

; case a constant stays inside an index that may wrap
%start = load i32, ptr addrspace(1) %in
%sum = add i32 %start, %id
%index = add i32 %sum, 2
%wide = zext i32 %index to i64
%p = getelementptr i32, ptr addrspace(1) %out, i64 %wide
store i32 7, ptr addrspace(1) %p
; in: -1
; out: 0 7

; case a small array with a variable index needs no scratch
%array = alloca [4 x i32], addrspace(5)
store <4 x i32> <i32 10, i32 11, i32 12, i32 13>, ptr addrspace(5) %array
%mine = getelementptr i32, ptr addrspace(5) %array, i32 %id
store i32 99, ptr addrspace(5) %mine
%index = and i32 %id, 2
%other = getelementptr i32, ptr addrspace(5) %array, i32 %index
%v = load i32, ptr addrspace(5) %other
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 4
; out: 99 10 99 12
; lacks: scratch_

; case a flat pointer that goes round a loop in LDS is accessed as LDS
@tile = addrspace(3) global [8 x i32] poison
define amdgpu_kernel void @test(ptr %out, ptr %in) {
entry:
  %count = load i32, ptr %in
  %start = addrspacecast ptr addrspace(3) @tile to ptr
  %end = getelementptr i32, ptr %start, i32 %count
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  store i32 %count, ptr %p
  %next = getelementptr i32, ptr %p, i32 1
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  %last = getelementptr i32, ptr %start, i32 2
  %v = load i32, ptr %last
  store i32 %v, ptr %out
  ret void
}
; in: 3
; out: 3
; lacks: flat_load
; lacks: flat_store
