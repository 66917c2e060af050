; Calls that are not inlined, and the stack.

; case recursion to a different depth in each lane
define internal i32 @fibonacci(i32 %n) {
  %small = icmp ult i32 %n, 2
  br i1 %small, label %stop, label %recur
recur:
  %a = sub i32 %n, 1
  %b = sub i32 %n, 2
  %x = call i32 @fibonacci(i32 %a)
  %y = call i32 @fibonacci(i32 %b)
  %sum = add i32 %x, %y
  ret i32 %sum
stop:
  ret i32 %n
}
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %v = call i32 @fibonacci(i32 %id)
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %v, ptr addrspace(1) %p
  ret void
}
; items: 8
; out: 0 1 1 2 3 5 8 13
; has: .amdhsa_uses_dynamic_stack 1

; case lanes call different functions, which see their ids and the kernel's LDS
@cells = internal addrspace(3) global [4 x i32] poison
@own = internal addrspace(3) global i64 poison
@table = internal addrspace(4) constant [2 x ptr] [ptr @from_lds, ptr @from_id]
define internal i32 @from_lds(i1 %flag, i16 %index) {
  %p = getelementptr i32, ptr addrspace(3) @cells, i16 %index
  %v = load i32, ptr addrspace(3) %p
  %r = select i1 %flag, i32 %v, i32 -1
  ret i32 %r
}
define internal i32 @from_id(i1 %flag, i16 %index) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %groups = load i32, ptr addrspace(4) %hidden
  %r = add i32 %id, %groups
  ret i32 %r
}
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr i32, ptr addrspace(3) @cells, i32 %id
  %hundreds = add i32 %id, 100
  store i32 %hundreds, ptr addrspace(3) %cell
  store volatile i64 0, ptr addrspace(3) @own
  %odd = and i32 %id, 1
  %entry = getelementptr ptr, ptr addrspace(4) @table, i32 %odd
  %callee = load ptr, ptr addrspace(4) %entry
  %flag = icmp ne i32 %id, 0
  %index = trunc i32 %id to i16
  %v = call i32 %callee(i1 %flag, i16 %index)
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %v, ptr addrspace(1) %p
  ret void
}
; items: 4
; out: -1 2 102 4

; case aggregates and byval go through memory
define internal { i64, i24 } @step({ i64, i24 } %state, ptr addrspace(5) byval(i32) %left) {
  %n = load i32, ptr addrspace(5) %left
  %is_done = icmp eq i32 %n, 0
  br i1 %is_done, label %stop, label %recur
recur:
  %fewer = sub i32 %n, 1
  store i32 %fewer, ptr addrspace(5) %left
  %wide = extractvalue { i64, i24 } %state, 0
  %shifted = shl i64 %wide, 12
  %next = insertvalue { i64, i24 } %state, i64 %shifted, 0
  %result = call { i64, i24 } @step({ i64, i24 } %next, ptr addrspace(5) byval(i32) %left)
  ret { i64, i24 } %result
stop:
  ret { i64, i24 } %state
}
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %left = alloca i32, addrspace(5)
  store i32 3, ptr addrspace(5) %left
  %result = call { i64, i24 } @step({ i64, i24 } { i64 1, i24 9 }, ptr addrspace(5) byval(i32) %left)
  store { i64, i24 } %result, ptr addrspace(1) %out
  %kept = load i32, ptr addrspace(5) %left
  %p = getelementptr i32, ptr addrspace(1) %out, i32 4
  store i32 %kept, ptr addrspace(1) %p
  ret void
}
; out: 0 16 9 0 3

; case a call keeps clear of variables whose size differs between lanes
define internal i32 @scribble(i32 %n) {
  %array = alloca i32, i32 %n, align 64, addrspace(5)
  store volatile i32 -1, ptr addrspace(5) %array
  %address = ptrtoint ptr addrspace(5) %array to i32
  %misalignment = and i32 %address, 63
  ret i32 %misalignment
}
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %last = mul i32 %id, 20
  %count = add i32 %last, 1
  %array = alloca i32, i32 %count, addrspace(5)
  %cell = getelementptr i32, ptr addrspace(5) %array, i32 %last
  store volatile i32 %count, ptr addrspace(5) %cell
  %zero = call i32 @scribble(i32 %count)
  %kept = load volatile i32, ptr addrspace(5) %cell
  %v = add i32 %kept, %zero
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %v, ptr addrspace(1) %p
  ret void
}
; items: 3
; out: 1 21 41

; case whole-wave mode computes in inactive lanes and leaves their registers alone
%step = load i32, ptr addrspace(1) %in
%kept = mul i32 %id, 1000
%odd = trunc i32 %id to i1
br i1 %odd, label %then, label %done
then:
%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %id, i32 40)
%raised = add i32 %all, %step
%below = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %raised, i32 273, i32 15, i32 15, i1 false)
%sum = add i32 %below, %all
%result = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
br label %done
done:
%v = phi i32 [ %result, %then ], [ %kept, %entry ]
%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
store i32 %v, ptr addrspace(1) %p
; items: 4
; in: 100
; out: 0 141 2000 143

; case whole-wave mode through a loop
br label %loop
loop:
%carried = phi i32 [ %id, %entry ], [ %all, %loop ]
%all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %id, i32 0)
; error: a whole-wave computation through memory or a phi is not supported
%result = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %carried)
%more = icmp ne i32 %result, 0
br i1 %more, label %loop, label %done
done:
