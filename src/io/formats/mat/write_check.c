/* Finds the failures that matio does not return. */
#include "io/formats/mat/mat.h"

#include <matio.h>
#include <pthread.h>
#include <string.h>

#include "io/paths.h"
#include "io/storage/zlib_checksum.h"

/* matio has one logger for the whole process, and gives it no context. */
static _Thread_local char complaint[256];

static void note_complaint(int level, char *message)
{
    if (level <= (MATIO_LOG_LEVEL_CRITICAL) && !*complaint)
        snprintf(complaint, sizeof complaint, "%.*s", (int)strcspn(message, "\n"), message);
}

void cbl_mat_listen(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    Mat_LogInitFunc("cubelens", note_complaint); /* every time, as HDF5's logger is set for each thread */
    pthread_mutex_unlock(&lock);
    *complaint = '\0';
}

const char *cbl_mat_complaint(void)
{
    return *complaint ? complaint : NULL;
}

/* After the header come elements, each with a tag of two 32-bit words: its type and its length. */
bool cbl_mat_is_whole(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return false;
    int64_t size = cbl_file_size(path), at = CBL_MAT_HEADER_BYTES;
    uint16_t header[CBL_MAT_HEADER_BYTES / 2] = {0};
    bool has_header = fread(header, sizeof header, 1, file);
    bool swapped = header[63] != ('M' << 8 | 'I'), is_hdf5 = header[62] == (swapped ? 0x0002 : 0x0200);
    bool whole = has_header;
    for (uint32_t tag[2];
         whole && !is_hdf5 && !fseeko(file, at, SEEK_SET) && fread(tag, sizeof tag, 1, file) && tag[0];) {
        for (int i = 0; swapped && i < 2; i++) tag[i] = __builtin_bswap32(tag[i]);
        at += (int64_t)sizeof tag + tag[1];
        whole = at <= size && (tag[0] != MAT_T_COMPRESSED || cbl_inflates_to_its_end(file));
    }
    fclose(file);
    return whole;
}
