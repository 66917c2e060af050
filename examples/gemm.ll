; C = transpose(A) B, where A is k by m, B is k by n, and all are stored by rows. m and n are multiples of 64, and k of 16.
;
; A workgroup of 256 computes a tile of 64 by 64, from slices of A and B that it copies to LDS. Each work-item keeps
; 4 by 4 of the tile in registers.
@a.slice = internal addrspace(3) global [16 x [16 x <4 x float>]] poison
@b.slice = internal addrspace(3) global [16 x [16 x <4 x float>]] poison

define amdgpu_kernel void @gemm(ptr addrspace(1) noalias %c, ptr addrspace(1) noalias readonly %a,
                                ptr addrspace(1) noalias readonly %b, i32 %m, i32 %n, i32 %k) #0 {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %x = and i32 %item, 15
  %y = lshr i32 %item, 4
  %x.four = shl nuw nsw i32 %x, 2
  %y.four = shl nuw nsw i32 %y, 2
  %group.x = call i32 @llvm.amdgcn.workgroup.id.x()
  %group.y = call i32 @llvm.amdgcn.workgroup.id.y()
  %tile.column = shl nuw nsw i32 %group.x, 6
  %tile.row = shl nuw nsw i32 %group.y, 6
  %a.column = add nuw nsw i32 %tile.row, %x.four
  %column = add nuw nsw i32 %tile.column, %x.four
  %a.slot = getelementptr inbounds <4 x float>, ptr addrspace(3) @a.slice, i32 %item
  %b.slot = getelementptr inbounds <4 x float>, ptr addrspace(3) @b.slice, i32 %item
  br label %slice

slice:
  %start = phi i32 [ 0, %entry ], [ %start.next, %slice.end ]
  %sums.before = phi <16 x float> [ zeroinitializer, %entry ], [ %sums.next, %slice.end ]
  %depth = add nuw nsw i32 %start, %y
  %a.row = mul nuw nsw i32 %depth, %m
  %b.row = mul nuw nsw i32 %depth, %n
  %a.index = add nuw nsw i32 %a.row, %a.column
  %b.index = add nuw nsw i32 %b.row, %column
  %a.address = getelementptr inbounds float, ptr addrspace(1) %a, i32 %a.index
  %b.address = getelementptr inbounds float, ptr addrspace(1) %b, i32 %b.index
  %a.copy = load <4 x float>, ptr addrspace(1) %a.address
  %b.copy = load <4 x float>, ptr addrspace(1) %b.address
  store <4 x float> %a.copy, ptr addrspace(3) %a.slot
  store <4 x float> %b.copy, ptr addrspace(3) %b.slot
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br label %product

product:
  %step = phi i32 [ 0, %slice ], [ %step.next, %product ]
  %sums = phi <16 x float> [ %sums.before, %slice ], [ %sums.next, %product ]
  %left.slot = getelementptr inbounds [16 x <4 x float>], ptr addrspace(3) @a.slice, i32 %step, i32 %y
  %right.slot = getelementptr inbounds [16 x <4 x float>], ptr addrspace(3) @b.slice, i32 %step, i32 %x
  %left = load <4 x float>, ptr addrspace(3) %left.slot
  %right = load <4 x float>, ptr addrspace(3) %right.slot
  %left.all = shufflevector <4 x float> %left, <4 x float> poison, <16 x i32>
      <i32 0, i32 0, i32 0, i32 0, i32 1, i32 1, i32 1, i32 1, i32 2, i32 2, i32 2, i32 2, i32 3, i32 3, i32 3, i32 3>
  %right.all = shufflevector <4 x float> %right, <4 x float> poison, <16 x i32>
      <i32 0, i32 1, i32 2, i32 3, i32 0, i32 1, i32 2, i32 3, i32 0, i32 1, i32 2, i32 3, i32 0, i32 1, i32 2, i32 3>
  %sums.next = call <16 x float> @llvm.fma.v16f32(<16 x float> %left.all, <16 x float> %right.all, <16 x float> %sums)
  %step.next = add nuw nsw i32 %step, 1
  %has.steps = icmp ult i32 %step.next, 16
  br i1 %has.steps, label %product, label %slice.end

slice.end:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %start.next = add nuw nsw i32 %start, 16
  %has.slices = icmp ult i32 %start.next, %k
  br i1 %has.slices, label %slice, label %write

write:
  %row = add nuw nsw i32 %tile.row, %y.four
  %c.row = mul nuw nsw i32 %row, %n
  %c.index = add nuw nsw i32 %c.row, %column
  %c.0 = shufflevector <16 x float> %sums.next, <16 x float> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %c.0.address = getelementptr inbounds float, ptr addrspace(1) %c, i32 %c.index
  store <4 x float> %c.0, ptr addrspace(1) %c.0.address
  %c.1 = shufflevector <16 x float> %sums.next, <16 x float> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %c.1.address = getelementptr inbounds float, ptr addrspace(1) %c.0.address, i32 %n
  store <4 x float> %c.1, ptr addrspace(1) %c.1.address
  %c.2 = shufflevector <16 x float> %sums.next, <16 x float> poison, <4 x i32> <i32 8, i32 9, i32 10, i32 11>
  %c.2.address = getelementptr inbounds float, ptr addrspace(1) %c.1.address, i32 %n
  store <4 x float> %c.2, ptr addrspace(1) %c.2.address
  %c.3 = shufflevector <16 x float> %sums.next, <16 x float> poison, <4 x i32> <i32 12, i32 13, i32 14, i32 15>
  %c.3.address = getelementptr inbounds float, ptr addrspace(1) %c.2.address, i32 %n
  store <4 x float> %c.3, ptr addrspace(1) %c.3.address
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="256,256" }
