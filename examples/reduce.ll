; sums[g] is the sum of the vectors of four that workgroup g reads: those from g * length to before (g + 1) * length.
; Workgroups have 256 work-items, and length is a positive multiple of 256.
;
; Each work-item sums its share, and then the workgroup halves the partial sums in LDS until one is left.
@partial = internal addrspace(3) global [256 x float] poison

define amdgpu_kernel void @reduce(ptr addrspace(1) noalias %sums, ptr addrspace(1) noalias readonly %x, i32 %length) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group.start = mul nuw i32 %group, %length
  %first = add nuw i32 %group.start, %item
  br label %gather

gather:
  %offset = phi i32 [ 0, %entry ], [ %offset.next, %gather ]
  %four = phi <4 x float> [ zeroinitializer, %entry ], [ %four.next, %gather ]
  %i = add nuw i32 %first, %offset
  %index = zext i32 %i to i64
  %address = getelementptr inbounds <4 x float>, ptr addrspace(1) %x, i64 %index
  %vector = load <4 x float>, ptr addrspace(1) %address
  %four.next = fadd <4 x float> %four, %vector
  %offset.next = add nuw i32 %offset, 256
  %has.more = icmp ult i32 %offset.next, %length
  br i1 %has.more, label %gather, label %share

share:
  %own = call reassoc float @llvm.vector.reduce.fadd.v4f32(float -0.0, <4 x float> %four.next)
  %own.slot = getelementptr inbounds float, ptr addrspace(3) @partial, i32 %item
  store float %own, ptr addrspace(3) %own.slot
  br label %halve

halve:
  %half = phi i32 [ 128, %share ], [ %half.next, %halved ]
  %sum = phi float [ %own, %share ], [ %sum.next, %halved ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %takes.part = icmp ult i32 %item, %half
  br i1 %takes.part, label %add, label %halved

add:
  %other.slot = getelementptr inbounds float, ptr addrspace(3) %own.slot, i32 %half
  %other = load float, ptr addrspace(3) %other.slot
  %both = fadd float %sum, %other
  store float %both, ptr addrspace(3) %own.slot
  br label %halved

halved:
  %sum.next = phi float [ %both, %add ], [ %sum, %halve ]
  %half.next = lshr i32 %half, 1
  %is.last = icmp eq i32 %half.next, 0
  br i1 %is.last, label %finish, label %halve

finish:
  %is.first = icmp eq i32 %item, 0
  br i1 %is.first, label %write, label %done

write:
  %sum.address = getelementptr inbounds float, ptr addrspace(1) %sums, i32 %group
  store float %sum.next, ptr addrspace(1) %sum.address
  br label %done

done:
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="256,256" }
