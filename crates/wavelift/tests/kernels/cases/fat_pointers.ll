; case a fat pointer steps through a loop, and its resource stays scalar
; items: 2
; in: 1 2 3 4
; out: 10 9
; has: buffer_load
; has: buffer_store
; lacks: v_readfirstlane
%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 64, i32 822243328)
%w = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 822243328)
%source = addrspacecast ptr addrspace(8) %r to ptr addrspace(7)
%target = addrspacecast ptr addrspace(8) %w to ptr addrspace(7)
%start = getelementptr i32, ptr addrspace(7) %source, i32 %id
%end = getelementptr i32, ptr addrspace(7) %source, i32 4
br label %loop
loop:
%p = phi ptr addrspace(7) [ %start, %entry ], [ %next, %loop ]
%sum = phi i32 [ 0, %entry ], [ %more, %loop ]
%term = load i32, ptr addrspace(7) %p
%more = add i32 %sum, %term
%next = getelementptr i32, ptr addrspace(7) %p, i32 1
%again = icmp ne ptr addrspace(7) %next, %end
br i1 %again, label %loop, label %exit
exit:
%q = getelementptr i32, ptr addrspace(7) %target, i32 %id
store i32 %more, ptr addrspace(7) %q

; case lanes choose between two buffers
; items: 2
; in: 5
; out: 0 5 0 1
%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 64, i32 822243328)
%w = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 822243328)
%source = addrspacecast ptr addrspace(8) %r to ptr addrspace(7)
%target = addrspacecast ptr addrspace(8) %w to ptr addrspace(7)
%first = icmp eq i32 %id, 0
%p = select i1 %first, ptr addrspace(7) %target, ptr addrspace(7) %source
%value = load i32, ptr addrspace(7) %p
%q = getelementptr i32, ptr addrspace(7) %target, i32 %id
store i32 %value, ptr addrspace(7) %q
%same = icmp eq ptr addrspace(7) %p, %source
%flag = zext i1 %same to i32
%q2 = getelementptr i32, ptr addrspace(7) %q, i32 2
store i32 %flag, ptr addrspace(7) %q2

; case fat pointers go through memory, integers and vectors
; in: 1 2 3
; out: 3 8 2
%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 64, i32 822243328)
%w = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 822243328)
%source = addrspacecast ptr addrspace(8) %r to ptr addrspace(7)
%target = addrspacecast ptr addrspace(8) %w to ptr addrspace(7)
%slot = alloca [4 x ptr addrspace(7)], align 32, addrspace(5)
%p = getelementptr i32, ptr addrspace(7) %source, i32 2
store volatile ptr addrspace(7) %p, ptr addrspace(5) %slot
%back = load volatile ptr addrspace(7), ptr addrspace(5) %slot
%value = load i32, ptr addrspace(7) %back
store i32 %value, ptr addrspace(7) %target
%offset = ptrtoint ptr addrspace(7) %back to i32
%both = getelementptr i32, ptr addrspace(7) %target, <2 x i32> <i32 1, i32 2>
%q1 = extractelement <2 x ptr addrspace(7)> %both, i32 0
%q2 = extractelement <2 x ptr addrspace(7)> %both, i32 1
store i32 %offset, ptr addrspace(7) %q1
%bits = ptrtoint ptr addrspace(7) %back to i160
%less = sub i160 %bits, 4
%before = inttoptr i160 %less to ptr addrspace(7)
%second = load i32, ptr addrspace(7) %before
store i32 %second, ptr addrspace(7) %q2

; case memcpy and odd types through fat pointers
; in: 1 2 3 4 5 0x07060504
; out: 1 2 3 4 5 0x060504 1 2 3 4 5
%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 64, i32 822243328)
%w = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 822243328)
%source = addrspacecast ptr addrspace(8) %r to ptr addrspace(7)
%target = addrspacecast ptr addrspace(8) %w to ptr addrspace(7)
call void @llvm.memcpy.p7.p7.i32(ptr addrspace(7) align 4 %target, ptr addrspace(7) align 4 %source, i32 20, i1 false)
%p = getelementptr i32, ptr addrspace(7) %source, i32 5
%q = getelementptr i32, ptr addrspace(7) %target, i32 5
%odd = load i24, ptr addrspace(7) %p
store i24 %odd, ptr addrspace(7) %q
%whole = load { i32, [2 x i32], <2 x i16>, float }, ptr addrspace(7) %source
%q6 = getelementptr i32, ptr addrspace(7) %target, i32 6
store { i32, [2 x i32], <2 x i16>, float } %whole, ptr addrspace(7) %q6

; case atomics through fat pointers
; items: 4
; out: 12 9 0x03
; has: buffer_atomic_add
; has: buffer_atomic_cmpswap
%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 64, i32 822243328)
%w = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 822243328)
%source = addrspacecast ptr addrspace(8) %r to ptr addrspace(7)
%target = addrspacecast ptr addrspace(8) %w to ptr addrspace(7)
%old = atomicrmw add ptr addrspace(7) %target, i32 3 syncscope("agent") seq_cst
%q1 = getelementptr i32, ptr addrspace(7) %target, i32 1
%pair = cmpxchg ptr addrspace(7) %q1, i32 0, i32 9 monotonic monotonic
%q2 = getelementptr i32, ptr addrspace(7) %target, i32 2
%small = trunc i32 %id to i8
%most = atomicrmw umax ptr addrspace(7) %q2, i8 %small monotonic

; case neighbours in a buffer are merged before the pointer is split
; in: 1 2
; out: 3
; has[gfx942]: buffer_load_dwordx2
; has[gfx1100]: buffer_load_b64
%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 64, i32 822243328)
%w = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 822243328)
%source = addrspacecast ptr addrspace(8) %r to ptr addrspace(7)
%target = addrspacecast ptr addrspace(8) %w to ptr addrspace(7)
%p = getelementptr i32, ptr addrspace(7) %source, i32 1
%a = load i32, ptr addrspace(7) %source, align 8
%b = load i32, ptr addrspace(7) %p
%sum = add i32 %a, %b
store i32 %sum, ptr addrspace(7) %target

; case a strided pointer has an index above its offset
; in: 1 2 3 4
; out: 4
; has: idxen
%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 8, i64 2, i32 285372416)
%base = addrspacecast ptr addrspace(8) %r to ptr addrspace(9)
%bits = ptrtoint ptr addrspace(9) %base to i192
%indexed = or i192 %bits, 4294967296
%row = inttoptr i192 %indexed to ptr addrspace(9)
%p = getelementptr i32, ptr addrspace(9) %row, i32 1
%value = load i32, ptr addrspace(9) %p
store i32 %value, ptr addrspace(1) %out

; case a global pointer cannot be cast to a fat one
; error: is from a buffer resource
%p = addrspacecast ptr addrspace(1) %out to ptr addrspace(7)
store i32 0, ptr addrspace(7) %p

; case a null fat pointer has an empty buffer
; out: 0 24
%p = getelementptr i8, ptr addrspace(7) null, i32 24
%value = load i32, ptr addrspace(7) %p
store i32 %value, ptr addrspace(1) %out
%offset = ptrtoint ptr addrspace(7) %p to i32
%q = getelementptr i32, ptr addrspace(1) %out, i32 1
store i32 %offset, ptr addrspace(1) %q
