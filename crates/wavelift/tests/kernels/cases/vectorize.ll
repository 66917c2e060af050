; case neighbouring bytes are moved as one dword, in any order
; in: 0x04030201
; out: 0x01020304
; has: global_load_
; has: global_store_
; lacks: _ubyte
; lacks: _u8
; lacks: store_b8
; lacks: store_byte
%p = getelementptr i8, ptr addrspace(1) %in, i32 %id
%p1 = getelementptr i8, ptr addrspace(1) %p, i32 1
%p2 = getelementptr i8, ptr addrspace(1) %p, i32 2
%p3 = getelementptr i8, ptr addrspace(1) %p, i32 3
%c = load i8, ptr addrspace(1) %p2
%a = load i8, ptr addrspace(1) %p
%d = load i8, ptr addrspace(1) %p3
%b = load i8, ptr addrspace(1) %p1
%q1 = getelementptr i8, ptr addrspace(1) %out, i32 1
%q2 = getelementptr i8, ptr addrspace(1) %out, i32 2
%q3 = getelementptr i8, ptr addrspace(1) %out, i32 3
store i8 %a, ptr addrspace(1) %q3
store i8 %d, ptr addrspace(1) %out
store i8 %b, ptr addrspace(1) %q2
store i8 %c, ptr addrspace(1) %q1

; case neighbours are found through an index that cannot wrap
; in: 0x00020001
; out: 3
; lacks: _ushort
; lacks: load_u16
; lacks: load_d16
%next = add nsw i32 %id, 1
%p = getelementptr i16, ptr addrspace(1) %in, i32 %id
%q = getelementptr i16, ptr addrspace(1) %in, i32 %next
%a = load i16, ptr addrspace(1) %p
%b = load i16, ptr addrspace(1) %q
%sum = add i16 %a, %b
%wide = zext i16 %sum to i32
store i32 %wide, ptr addrspace(1) %out

; case an index that wraps has no neighbour
; in: 0x04030203
; out: 7
%loaded = load volatile i8, ptr addrspace(1) %in
%last = trunc i8 %loaded to i2
%first = add i2 %last, 1
%i = zext i2 %last to i64
%j = zext i2 %first to i64
%p = getelementptr i8, ptr addrspace(1) %in, i64 %i
%q = getelementptr i8, ptr addrspace(1) %in, i64 %j
%a = load i8, ptr addrspace(1) %p
%b = load i8, ptr addrspace(1) %q
%sum = add i8 %a, %b
%wide = zext i8 %sum to i32
store i32 %wide, ptr addrspace(1) %out

; case no load is merged across a store that may alias it
; out: 0x00070700
%own = getelementptr i8, ptr addrspace(1) %out, i32 %id
%own1 = getelementptr i8, ptr addrspace(1) %own, i32 1
%out1 = getelementptr i8, ptr addrspace(1) %out, i32 1
%out2 = getelementptr i8, ptr addrspace(1) %out, i32 2
%a = load i8, ptr addrspace(1) %own
store i8 7, ptr addrspace(1) %out1
%b = load i8, ptr addrspace(1) %own1
%sum = add i8 %a, %b
store i8 %sum, ptr addrspace(1) %out2

; case the later of two stores to a byte wins
; out: 0x0302
%own1 = getelementptr i8, ptr addrspace(1) %out, i32 1
store i8 1, ptr addrspace(1) %out
store i16 2, ptr addrspace(1) %out
store i8 3, ptr addrspace(1) %own1

; case bytes cross a branch packed
; items: 2
; in: 0x04030201 0x08070605
; out: 0x04030201 0
; lacks: v_perm
; lacks: v_bfe
; lacks: v_lshrrev
%first = icmp eq i32 %id, 0
br i1 %first, label %load, label %join
load:
%p = getelementptr i32, ptr addrspace(1) %in, i32 %id
%loaded = load <4 x i8>, ptr addrspace(1) %p
br label %join
join:
%bytes = phi <4 x i8> [ %loaded, %load ], [ zeroinitializer, %entry ]
%q = getelementptr i32, ptr addrspace(1) %out, i32 %id
store <4 x i8> %bytes, ptr addrspace(1) %q

; case an odd number of bytes goes round a loop
; in: 0x04030201 0xffffff05 3
; out: 0x07060504 8
%start = load <5 x i8>, ptr addrspace(1) %in, align 4
%p = getelementptr i32, ptr addrspace(1) %in, i32 2
%count = load i32, ptr addrspace(1) %p
br label %loop
loop:
%i = phi i32 [ 0, %entry ], [ %next, %loop ]
%bytes = phi <5 x i8> [ %start, %entry ], [ %more, %loop ]
%more = add <5 x i8> %bytes, splat (i8 1)
%next = add i32 %i, 1
%again = icmp ult i32 %next, %count
br i1 %again, label %loop, label %exit
exit:
store <5 x i8> %more, ptr addrspace(1) %out, align 4
