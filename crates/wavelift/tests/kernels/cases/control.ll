; Control flow and lane masks.

; case lanes keep the value that a uniform counter had when they left
br label %loop
loop:
%count = phi i32 [ 0, %entry ], [ %next, %loop ]
%next = add i32 %count, 1
%odd = trunc i32 %next to i1
%more = icmp ule i32 %next, %id
br i1 %more, label %loop, label %done
done:
%v = select i1 %odd, i32 %next, i32 -1
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 5
; out: 1 -1 3 -1 5

; case a loop with one divergent exit needs no mask for it
br label %loop
loop:
%count = phi i32 [ %id, %entry ], [ %next, %loop ]
%next = add i32 %count, 3
%more = icmp ult i32 %next, 8
br i1 %more, label %loop, label %done
done:
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %next, ptr addrspace(1) %p
; items: 3
; out: 9 10 8
; has: s_cbranch_execnz
; lacks: s_or_b

; case a uniform branch stays a branch
%n = load i32, ptr addrspace(1) %in
%is = icmp eq i32 %n, 7
br i1 %is, label %then, label %done
then:
store i32 1, ptr addrspace(1) %out
br label %done
done:
; in: 7
; out: 1
; has: s_cbranch_scc
; lacks: exec

; case a divergent resource is served one value at a time
%mine = getelementptr i32, ptr addrspace(1) %in, i32 %id
%resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %mine, i16 0, i64 4, i32 822243328)
%v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %resource, i32 0, i32 0, i32 0)
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 3
; in: 4 5 6
; out: 4 5 6
; has: v_readfirstlane

; case a ballot counts only active lanes
%is = icmp ult i32 %id, 3
%odd = trunc i32 %id to i1
br i1 %is, label %then, label %done
then:
%even = xor i1 %odd, true
%lanes = call i64 @llvm.amdgcn.ballot.i64(i1 %even)
store i64 %lanes, ptr addrspace(1) %out
br label %done
done:
; items: 8
; out: 5 0

; case a wave's reduction takes only the active lanes
%odd = trunc i32 %id to i1
br i1 %odd, label %then, label %done
then:
%sum = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %id, i32 0)
%least = call i32 @llvm.amdgcn.wave.reduce.umin.i32(i32 %id, i32 0)
store i32 %sum, ptr addrspace(1) %out
%p = getelementptr i32, ptr addrspace(1) %out, i32 1
store i32 %least, ptr addrspace(1) %p
br label %done
done:
; items: 7
; out: 9 1

; case a lane's last value of a scalar is not recomputed after the loop
; items: 4
; in: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
; out: 11 39 124 380
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) "amdgpu-num-vgpr"="12" {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 2, %entry ], [ %new, %loop ]
  %triple = mul i32 %old, 3
  %sum = add i32 %triple, %i
  %new = add i32 %sum, 5
  %next = add i32 %i, 1
  %again = icmp ult i32 %i, %id
  br i1 %again, label %loop, label %exit
exit:
  %crowd = load volatile <32 x i32>, ptr addrspace(1) %in, align 4
  store volatile <32 x i32> %crowd, ptr addrspace(1) %in, align 4
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store volatile i32 %new, ptr addrspace(1) %p
  ret void
}
